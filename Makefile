PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: demo test benchmark lint install

demo: install
	$(BIN)/netrep run demo --cores $(CORES)

test: lint
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

benchmark: install
	$(BIN)/python benchmarks $(PARTS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake demo --lint
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml envs/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint envs/constraints.txt --editable '.[dev]'
	touch $@
