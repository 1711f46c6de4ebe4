"""Every representation and classifier, a search, the audit and the report, through Snakemake.

Networks train for one epoch. A job's time is by the clock, and is the one in its record.
"""

import stages
from common import Bench

from netrep.methods.catalog import CATALOG
from netrep.methods.entries import resolve


def main(bench: Bench) -> None:
    def reads_payload(name: str) -> bool:
        return CATALOG[name].kind == "network" and resolve(CATALOG[name].entry).reads_payload

    # Each network once: on payloads if it reads them, and else as a classifier of the features.
    representations = [
        n for n, m in CATALOG.items() if m.kind == "representation" or reads_payload(n)
    ]
    common = {"datasets": "own", "representations": "handcrafted", "epochs": 1, "trials": 0}
    studies = {
        "classifiers": common | {"classifiers": [n for n in CATALOG if n not in representations]},
        "representations": common | {"representations": representations, "classifiers": "qda"},
        "searched": common | {"representations": "tuned", "classifiers": "qda", "trials": 8},
    }
    stages.compare(bench, 1000, {"studies": studies, "methods": {"tuned": {"base": "cnn"}}})
