"""Each job's folder holds a record: what was made, from what, how and when."""

from pathlib import Path
from typing import Any

from netrep.errors import NetrepError
from netrep.files import read_json

FORMAT = 3  # of a record and of the files beside it
RECORD = "record.json"
ESTIMATOR = "estimator.pickle"
OUT_OF_FOLD = "validation.out-of-fold"  # a committee's scores of rows that it was not fitted on

MOST_CLASSES = 1000  # of a multiclass task; a model stores a score for each flow and class
AREAS = ("roc_auc", "average_precision")
QUALITY = ("accuracy", "precision", "recall", "f1", "macro_f1", *AREAS)
ALARM = ("alarm_accuracy", "alarm_recall", "alarm_false_positive_rate")
NEW = ("new_attack_recall", "new_attack_roc_auc")
# What judges a model that no study has any more.
UNCLAIMED = {"select_by": "macro_f1", "alarm_budget": 0.01, "alarms_a_day": None}

Source = dict[str, str]  # the folders of `flows` and, for a capture, `labels`


def read_record(folder: str | Path) -> dict[str, Any]:
    record: dict[str, Any] = read_json(Path(folder, RECORD))
    if record["format"] > FORMAT:
        raise NetrepError(f"{folder} was written by a newer netrep: upgrade to read it.")
    return record


def is_finished(folder: str | Path) -> bool:
    return Path(folder, RECORD).is_file()


def can_be_evaluated(model: str) -> bool:
    """Tell whether a model is there, with the split and representation that its metrics read."""
    if not is_finished(model):
        return False
    settings = read_record(model)["settings"]
    return is_finished(settings["split"]) and is_finished(settings["representation"])
