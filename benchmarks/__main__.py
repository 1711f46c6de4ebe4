"""Times netrep beside its baselines, and prints the tables of docs/speed.md."""

import argparse
import logging
import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

from common import ROOT, Bench

PARTS = """start forks flows tables classifiers training search methods study scaling report scoring
    limits rehearsal"""

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default, all of: {PARTS}")
    parser.add_argument("--data", type=Path, default="data", help="real datasets, as in data_dir")
    parser.add_argument("--scale", type=float, default=1, help="for the sizes of synthetic inputs")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS.split()):
        parser.error(f"there is no part {', '.join(unknown)}; choose from {PARTS}")
    sys.path.append(str(ROOT / "src"))  # `training` runs without an install
    warnings.simplefilter("ignore")
    logging.getLogger("netrep").setLevel(logging.ERROR)
    for name in options.parts or PARTS.split():
        part = import_module(name)
        print(f"\n## {name}\n\n{part.__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            part.main(Bench(Path(scratch), options.data.absolute(), options.scale))
