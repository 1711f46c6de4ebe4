"""`netrep score` as a whole process, against nfstream's plugin route, which only meters.

Usage: python benchmarks/scoring.py MODEL [CAPTURE...]

Without captures it takes synthetic ones: a small one, a large one, and that one 18 times over.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from common import measure, synthetic_capture, timed
from large_capture import write_capture

from netrep.capture.containers import Capture


def main(folder: Path) -> None:
    model, *given = sys.argv[1:]
    inputs = [given]
    if not given:
        (folder / "small").mkdir()
        large = synthetic_capture(folder, 30_000)
        write_capture(large, folder / "long.pcap", 17 * large.stat().st_size)
        inputs = [[synthetic_capture(folder / "small", 500)], [large], [folder / "long.pcap"]]
    print("   packets  seconds  peak GB  a CPU second  nfstream  ratio")
    for at, captures in enumerate(inputs):
        packets = sum(len(frames) for file in captures for _, frames in Capture(Path(file)))
        score = "-m", "netrep.cli", "score", model, *captures, "-o", folder / "scores.csv"
        used, (seconds, peak) = timed(partial(measure, *score))
        row = f"{packets:10,}{seconds:9.1f}{peak:9.2f}{packets / used:14,.0f}"
        if at < 2:  # its rate is the same on the longest
            baseline = Path(__file__).with_name("flows.py"), "--plugin", *captures
            theirs = timed(partial(measure, *baseline))[0]
            row += f"{packets / theirs:10,.0f}{theirs / used:7.1f}"
        print(row, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
