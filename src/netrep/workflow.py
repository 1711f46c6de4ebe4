"""What the Snakefile asks of the package, and what happens around a run."""

import logging
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from netrep.config import load_config
from netrep.errors import NetrepError
from netrep.fingerprint import digest
from netrep.jobs import Job, failure
from netrep.layout import FOLDERS, STUDIES
from netrep.plan import Plan
from netrep.progress import log
from netrep.records import is_finished


@contextmanager
def one_line() -> Iterator[None]:
    """Snakemake would bury the message in a traceback."""
    try:
        yield
    except NetrepError as error:
        print(f"netrep: {error}", file=sys.stderr)
        sys.exit(1)


class Workflow:
    def __init__(self, user_config: dict[str, Any], root: str | None) -> None:
        log.handlers, log.propagate = [logging.StreamHandler()], False
        log.setLevel(logging.INFO)
        with one_line():
            self.config = load_config(user_config, Path(root) if root else None)
        self.plan = Plan(self.config)
        self.asked: dict[str, dict[str, Any]] = {}

    def study(self, name: str) -> dict[str, Any]:
        with one_line():
            return self.asked.setdefault(name, self.plan.study(name))

    def study_inputs(self, name: str) -> list[str]:
        """The plan's name changes with it, so metrics.csv follows even without .snakemake/."""
        study = self.study(name)
        return [f"{STUDIES}/{name}/plan-{digest(study)}.json", *study["models"]]

    def targets(self, names: list[str], named: Iterable[str]) -> list[str]:
        """With the models, or a table of those that once finished would pass for whole.

        `named` is all that the command line asks for, so that one message covers it.
        """
        with one_line():
            self.plan.check_files([*names, *sorted(set(named) & set(self.config.studies))])
        tables = [f"{STUDIES}/{name}/metrics.csv" for name in names]
        return tables + [path for name in names for path in self.study_inputs(name)]

    def job(self, stage: str, name: str) -> Job:
        with one_line():
            return self.plan.job(f"{FOLDERS[stage]}/{name}")

    def parents(self, stage: str) -> Any:
        """Not source files: their checksums are in the name, and `touch` must not count."""
        return lambda wildcards: self.job(stage, wildcards.id).parents

    def fields(self, stage: str) -> Any:
        return lambda wildcards: asdict(self.job(stage, wildcards.id))

    def threads(self, representation: str, cores: int) -> int:
        is_network = "network" in self.job("represent", representation).settings["params"]
        return min(max(cores // 4, 1), 8) if is_network else 1

    def start(self) -> None:
        # It publishes until its input closes, so it ends with this process, however that ends.
        command = [sys.executable, "-m", "netrep.cli", "publish", "--follow"]
        self.publisher = subprocess.Popen(command, stdin=subprocess.PIPE)

    def finish(self) -> None:
        """After a good run or a bad one: the rankings, then what did not finish and why."""
        from netrep.evaluation.ranking import print_ranking

        problems = []
        for name, study in self.asked.items():
            table, listing = STUDIES / name / "metrics.csv", STUDIES / name / "unfinished.txt"
            unfinished = [model for model in study["models"] if not is_finished(model)]
            if unfinished:
                from netrep.evaluation.study import write_results

                write_results(study)
                causes = {self.plan.jobs[model].title: self._cause(model) for model in unfinished}
                listing.parent.mkdir(parents=True, exist_ok=True)
                listing.write_text("".join(f"{t}: {c[1]}\n" for t, c in causes.items()), "utf-8")
                problems.append(
                    f"{len(unfinished)} of the {len(study['models'])} models of '{name}' "
                    f"did not finish; {listing} lists them."
                )
                problems += list(dict.fromkeys(": ".join(cause) for cause in causes.values()))[:10]
            if table.is_file():
                print_ranking(table, study["select_by"])
                print(f"All models: {table}\nWinners: {table.parent / 'best'}", flush=True)
        self.publisher.communicate()
        for problem in problems:
            print(f"netrep: {problem}", file=sys.stderr)

    def _cause(self, folder: str) -> tuple[str, str]:
        """The first job on the way to this one that did not finish, and its reason."""
        job = self.plan.jobs[folder]
        for parent in job.parents:
            # A download's folder is gone once it has been read.
            is_download = parent.startswith(FOLDERS["download"])
            if failure(parent) if is_download else not is_finished(parent):
                return self._cause(parent)
        return job.title, failure(folder) or "it was stopped, or did not start: run again."
