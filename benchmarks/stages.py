"""Runs studies on a synthetic capture and on one ten times as long, and compares their jobs."""

import shutil
from pathlib import Path
from typing import Any

import traffic
from common import Bench, header, labelled, row, run_config

from netrep.store.layout import FOLDERS
from netrep.store.records import finished_below, read_record

Costs = dict[str, tuple[float, float | str]]  # seconds and GB


def compare(bench: Bench, flows: int, config: dict[str, Any]) -> None:
    """The studies' dataset is `own`."""
    flows = bench.size(flows)
    small, large = (_costs(bench.folder / "run", size, config) for size in (flows, 10 * flows))
    header("Job", f"{flows:,} flows, seconds", f"{10 * flows:,}", "Ratio", "Peak GB")
    for name, (seconds, gb) in large.items():
        row(name, small[name][0], seconds, seconds / small[name][0], gb)


def _costs(folder: Path, flows: int, config: dict[str, Any]) -> Costs:
    capture = traffic.mixed(folder, flows)
    config = config | {"datasets": {"own": labelled([capture], [folder / "labels.csv"])}}
    whole, costs = run_config(folder, config), Costs()
    for stage, place in FOLDERS.items():
        for job in finished_below(folder / place):
            record = read_record(job)
            methods = filter(None, [record.about.representation, record.about.classifier])
            name = " ".join([stage, *(f"`{name}`" for name in methods)])
            costs[name] = record.finished - record.started, record.peak_megabytes / 1e3
    for report in folder.glob("results/studies/*/report.html"):
        report.unlink()
    again = run_config(folder, config)
    shutil.rmtree(folder)
    return costs | {"A run for the reports alone": again[::2], "The whole run": whole[::2]}
