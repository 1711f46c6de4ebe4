"""Captures to 60 models in MLflow, by the clock and on all cores.

The baseline is a script of nfstream, pandas, Lightning and scikit-learn, with a process a core.
Both sides train each network for 10 epochs on 65% of the flows. netrep also audits the data, writes
the report and gives each run its plots.
"""

from itertools import chain

import polars as pl
import traffic
from common import REPRESENTATIONS, TWELVE, Bench, header, labelled, measure, row, run_config

EPOCHS = 10


def main(bench: Bench) -> None:
    name, folder = "`dad-mqtt`", bench.folder
    captures, labels = bench.real("dad-mqtt/*.pcap"), bench.real("dad-mqtt/*_labels.csv")
    if not captures:
        capture = traffic.mixed(folder / "mixed", bench.size(20_000))
        name, captures, labels = "Synthetic", [capture], [capture.with_name("labels.csv")]
    study = {"datasets": "own", "representations": REPRESENTATIONS, "classifiers": TWELVE}
    study |= {"epochs": EPOCHS, "trials": 0, "split": {"by": "random"}}
    methods = {n: {"base": n, "params": {"patience": EPOCHS}} for n in REPRESENTATIONS[1:]}
    config = {"datasets": {"own": labelled(captures, labels)}, "studies": {"s": study}}
    ours = run_config(folder, config | {"methods": methods})
    flows = pl.read_csv(folder / "results/studies/s/metrics.csv")["n_train"].max()
    files = chain(*zip(captures, labels, strict=True))
    plain = measure("-m", "plain.study", EPOCHS, *files, cwd=folder)
    header("Input", "Training flows", "Baseline, seconds", "GB", "netrep, seconds", "GB", "Ratio")
    row(name, flows, plain.seconds, plain.gb, ours.seconds, ours.gb, plain.seconds / ours.seconds)
