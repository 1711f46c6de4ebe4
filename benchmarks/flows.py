"""Packets per CPU second: netrep against nfstream's documented plugin route.

Usage: python benchmarks/flows.py [CAPTURE...]    (default: 100,000 synthetic flows)

Both sides compute statistics, name applications and keep 7,500 payload bytes. The plugin route
only iterates over its flows; netrep also writes them to Parquet. Each side is timed as a whole
process, start-up included, and again for the metering alone.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from common import synthetic_capture, timed

SETTINGS = {"idle": 180, "active": 60, "payload_bytes": 7500}


def plugin_route(captures: list[str]) -> int:
    from nfstream import NFPlugin, NFStreamer

    class Payload(NFPlugin):
        def on_init(self, packet, flow):
            flow.udps.payload = b""
            self.on_update(packet, flow)

        def on_update(self, packet, flow):
            if packet.payload_size and len(flow.udps.payload) < 7500:
                new = packet.ip_packet[-packet.payload_size :]
                flow.udps.payload = (flow.udps.payload + new)[:7500]

    # One meter is its cheapest in CPU time: each further one reads the whole file again.
    options = {
        "idle_timeout": 180,
        "active_timeout": 60,
        "statistical_analysis": True,
        "n_meters": 1,
    }
    return sum(
        flow.bidirectional_packets
        for capture in captures
        for flow in NFStreamer(capture, udps=Payload(), **options)
    )


def main(captures: list[str], folder: Path) -> None:
    from netrep.capture.meter import write_flows

    output = folder / "flows.parquet"
    write_flows([str(synthetic_capture(folder, 100))], output, **SETTINGS)  # compiles, once ever
    captures = captures or [str(synthetic_capture(folder, 100_000))]

    def process(*arguments: str) -> tuple[float, str]:
        return timed(lambda: subprocess.check_output([sys.executable, *arguments], text=True))

    theirs, printed = process(__file__, "--plugin", *captures)
    ours, _ = process("-m", "netrep.cli", "flows", *captures, "-o", str(output))
    ours_alone, counts = timed(lambda: write_flows(captures, output, **SETTINGS))
    packets = counts["packets"]
    print(f"{packets:,} packets in {len(captures)} files; packets per CPU second")
    print(f"{'':16}{'plugin route':>14}{'netrep':>12}{'ratio':>8}")
    for name, a, b in (
        ("whole process", theirs, ours),
        ("metering alone", float(printed), ours_alone),
    ):
        print(f"{name:16}{packets / a:14,.0f}{packets / b:12,.0f}{a / b:8.1f}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--plugin"]:
        import nfstream  # noqa: F401  (outside the timing)

        print(timed(lambda: plugin_route(sys.argv[2:]))[0])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(sys.argv[1:], Path(scratch))
