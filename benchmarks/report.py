"""The time and size of a report of 300 models.

Usage: python benchmarks/report.py [--configfile FILE]

The models are fitted first, in the current folder, and only what follows is timed: metrics,
intervals, tables and the page. report.yaml has 300 quick models on five real datasets.
"""

import argparse
from functools import partial
from pathlib import Path

from common import timed

from netrep import jobs
from netrep.config import load_config, read_yaml
from netrep.plan import Plan
from netrep.report.build import write_study

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--configfile", type=Path, default=Path(__file__).with_suffix(".yaml"))
    plan = Plan(load_config(read_yaml(parser.parse_args().configfile)))
    study = plan.study(plan.config.run[0])
    for job in plan.jobs.values():
        jobs.run(job)
    seconds, _ = timed(partial(write_study, study))
    size = Path("results/studies", study["name"], "report.html").stat().st_size
    print(f"{len(study['models'])} models: {seconds:.1f} CPU seconds, {size / 1e6:.1f} MB")
