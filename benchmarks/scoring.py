"""Scoring as a whole process, with `lightgbm` on `byte-ngrams+log-scaled` from the demo.

The baseline is nfstream's plugin route, which only meters. The ratio is of CPU seconds.
"""

import traffic
from common import NETREP, Bench, header, measure, row, run_config

from netrep.capture.containers import Capture

API = "-c", "import netrep, sys; netrep.Model(sys.argv[1]).score(sys.argv[2:])"


def main(bench: Bench) -> None:
    folder, model = bench.folder, bench.folder / "results/studies/s/best/demo"
    methods = {"representations": "byte-ngrams+log-scaled", "classifiers": "lightgbm"}
    run_config(folder, {"studies": {"s": {"datasets": "demo"} | methods}})
    inputs = {"`iot-devices`, 338 files": bench.real("iot-devices/*/*.pcap")}
    for flows in 500, bench.size(100_000):
        inputs[f"Synthetic, {flows:,} flows"] = [traffic.mixed(folder / str(flows), flows)]
    header(
        "Input", "Packets", "nfstream, CPU s", "`netrep score`, CPU s", "Ratio", "By the clock",
        "GB", "`Model.score()`, by the clock", "GB",
    )  # fmt: skip
    for name, captures in inputs.items():
        if captures:
            packets = sum(len(frames) for file in captures for _, frames in Capture(file))
            plain, api = measure("-m", "plain.flows", *captures), measure(*API, model, *captures)
            ours = measure(*NETREP, "score", model, *captures, "-o", folder / "scores.csv")
            costs = plain.cpu, ours.cpu, plain.cpu / ours.cpu, ours.seconds, ours.gb
            row(name, packets, *costs, api.seconds, api.gb)
