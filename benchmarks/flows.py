"""Captures to flows with statistics, applications and 7,500 payload bytes, as whole processes.

The baseline is NFStreamer with a payload plugin. It only iterates over its flows, where the command
also writes Parquet. The ratio is of CPU seconds.
"""

import traffic
from common import NETREP, Bench, header, measure, row

from netrep.capture.containers import Capture

API = "-c", "import netrep, sys; netrep.flows(sys.argv[1:])"


def main(bench: Bench) -> None:
    folder, output = bench.folder, bench.folder / "flows.parquet"
    measure(
        *NETREP, "flows", traffic.mixed(folder / "few", 100), "-o", output
    )  # compiles, once ever
    inputs = {
        "`dad-mqtt`": lambda: bench.real("dad-mqtt/*.pcap"),
        "`iot-devices`, 338 files": lambda: bench.real("iot-devices/*/*.pcap"),
        "Synthetic, mixed": lambda: [traffic.mixed(folder / "mixed", bench.size(100_000))],
        "Synthetic, one packet a flow": lambda: [
            traffic.uniform(folder / "tiny.pcap", bench.size(300_000), 1, 20)
        ],
        "Synthetic, four huge flows": lambda: [
            traffic.uniform(folder / "huge.pcap", 4, bench.size(400_000), 1400)
        ],
    }
    header(
        "Input", "Packets", "nfstream, CPU s", "GB", "`netrep flows`, CPU s", "Ratio",
        "By the clock", "GB", "`netrep.flows()`, by the clock", "GB",
    )  # fmt: skip
    for name, find in inputs.items():
        if captures := find():
            packets = sum(len(frames) for file in captures for _, frames in Capture(file))
            plain = measure("-m", "plain.flows", *captures)
            ours, api = measure(*NETREP, "flows", *captures, "-o", output), measure(*API, *captures)
            costs = plain.cpu, plain.gb, ours.cpu, plain.cpu / ours.cpu, ours.seconds, ours.gb
            row(name, packets, *costs, api.seconds, api.gb)
