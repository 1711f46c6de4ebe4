"""Each stage on 200,000 and 2 million synthetic flows, with 1,850 payload bytes on average.

The network trains for one epoch. A job's time is by the clock, and is the one in its record.
"""

import stages
from common import TWELVE, Bench


def main(bench: Bench) -> None:
    common = {"datasets": "own", "epochs": 1, "trials": 0}
    studies = {
        "twelve": common | {"representations": "handcrafted", "classifiers": TWELVE},
        "payloads": common | {"representations": ["cnn", "byte-ngrams"], "classifiers": "qda"},
    }
    stages.compare(bench, 200_000, {"studies": studies})
