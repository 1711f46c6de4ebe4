"""Metrics, intervals, tables and the page for the 300 models of report.yaml, on real data."""

from contextlib import chdir
from pathlib import Path

from common import Bench, header, row, timed

from netrep.config.schema import load_config, read_yaml
from netrep.planning.plan import Plan
from netrep.report.build import write_study
from netrep.running import runner


def main(bench: Bench) -> None:
    config = load_config(
        read_yaml(Path(__file__).with_suffix(".yaml")) | {"data_dir": str(bench.data)}
    )
    if not all(bench.real(name) for name in config.study(config.run[0]).datasets):
        return
    with chdir(bench.folder):
        plan = Plan(config)
        study = plan.study(config.run[0])
        for job in plan.jobs.values():
            runner.run(job)
        seconds, _ = timed(write_study, study)
        size = Path("results/studies", study.name, "report.html").stat().st_size
    header("Models", "CPU seconds", "MB")
    row(len(study.models), seconds, size / 1e6)
