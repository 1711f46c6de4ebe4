import csv
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
BEST = "results/studies/s/best/own"  # the winner of `one_study`
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ["LOKY_MAX_CPU_COUNT"] = "1"
os.environ["OMP_NUM_THREADS"] = "1"  # the same numbers on any machine, and faster on a busy one


def pytest_collection_modifyitems(items):
    """The tests on Slurm mostly wait, so they start first and the others run meanwhile."""
    items.sort(key=lambda item: ("slurm" not in item.path.name, item.path.parent.name != "running"))


@pytest.fixture(scope="session")
def real_data(tmp_path_factory):
    """Gives a real dataset's folder. They are not ours to ship, so they may be absent."""
    unpack = ROOT.parent / "shared" / "data" / "unpack"
    folder = tmp_path_factory.mktemp("real")

    def get(name):
        if not unpack.is_file():
            pytest.skip(f"the real {name} data is not beside the checkout")
        if not (folder / name).exists():
            subprocess.run(["sh", unpack, folder, name], check=True)
        return folder / name

    return get


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def netrep(folder, *arguments, config=None, env=None, timeout=None):
    """Runs the command as a user does."""
    if config is not None:
        (folder / "netrep.yaml").write_text(yaml.safe_dump(config))
        arguments = (*arguments, "--configfile", "netrep.yaml")
    return subprocess.run(
        [sys.executable, "-m", "netrep.cli", *map(str, arguments)],
        cwd=folder,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )


def rules_run(result):
    """Counts the jobs that a command finished, by rule, from Snakemake's own log of that run."""
    log = Path(re.search(r"Complete log\(s\): (.+)", result.stderr)[1]).read_text()
    return Counter(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", log))


def run_study(config, name=None):
    """Runs a study's jobs in this process and folder, which is quicker than through Snakemake."""
    from netrep.evaluation.study import write_results
    from netrep.running import runner
    from netrep.store.plans import replace_plan
    from netrep.store.records import is_finished

    plan, study = plan_of(config, name)
    for job in plan.jobs.values():
        if not is_finished(job.folder):
            runner.run(job)
    replace_plan(study, f"results/studies/{study.name}/plan-0.json")
    write_results(study)
    return read_metrics(Path(), study.name)


def plan_of(config, name=None):
    from netrep.config.schema import load_config
    from netrep.planning.plan import Plan

    plan = Plan(load_config(config))
    return plan, plan.study(name or plan.config.run[0])


def one_study(dataset, **study):
    methods = {"representations": ["handcrafted"], "classifiers": ["extra-trees"], "trials": 0}
    return {
        "datasets": {"own": dataset},
        "studies": {"s": {"datasets": ["own"], **methods, **study}},
    }


def table(*files, **settings):
    return {"format": "table", "files": list(files), "labels": {"from": "column"}, **settings}


def toy_table(path, rows=600, seed=0):
    """Attacks are larger, and prefer one service."""
    import numpy as np
    import polars as pl

    random = np.random.default_rng(seed)
    attack = random.random(rows) < 0.4
    frame = pl.DataFrame(
        {
            "size": random.normal(3 * attack, 1).round(4),
            "noise": random.normal(size=rows).round(4),
            "service": np.where(
                attack & (random.random(rows) < 0.7), "ssh", random.choice(["web", "dns"], rows)
            ),
            "label": np.where(attack, "dos", "normal"),
        }
    )
    frame.write_csv(path)
    return frame


def read_metrics(folder, study):
    with (folder / "results" / "studies" / study / "metrics.csv").open() as file:
        return list(csv.DictReader(file))


def runs(where, kind="models", query=""):
    from mlflow import MlflowClient

    client = MlflowClient(
        where if isinstance(where, str) else f"sqlite:///{where}/results/mlflow.db"
    )
    return client.search_runs(
        [client.get_experiment_by_name(f"netrep-{kind}").experiment_id], query
    )


def invoke(*arguments):
    """Runs the command in this process, which is quicker. Its mistakes raise NetrepError."""
    from typer.testing import CliRunner

    from netrep import cli

    result = CliRunner().invoke(cli.app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def split_folder(row):
    from netrep.store.records import read_record

    return Path(read_record(row["model"]).settings.split)
