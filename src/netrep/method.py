"""What the catalog says of a method, and the settings that several share."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Method:
    # A network is either of the first two. A committee joins other classifiers' scores. What a
    # user's own class is, its file and its place in a study tell.
    kind: Literal["representation", "classifier", "network", "committee", "own"]
    entry: str
    summary: str
    params: dict[str, Any]
    paper: dict[str, Any] = field(default_factory=dict)  # replaces params under that protocol
    space: dict[str, Any] = field(default_factory=dict)  # from the config
    only_as: str | None = None  # for a network that has but one use
    needs_labels: bool = True

    @property
    def is_detector(self) -> bool:
        return not self.needs_labels and "classifier" in (self.kind, self.only_as)

    def can_be(self, role: str) -> bool:
        kind = "classifier" if self.kind == "committee" else self.kind
        return kind in (role, "network", "own") and self.only_as in (role, None)


def joined(name: str, known: Collection[str]) -> list[str]:
    """The representations that `a+b` stands for."""
    return [name] if name in known else name.split("+")


TARGET_ENCODINGS = ("cross-fitted", "leave-one-out")
# For settings that take one of a few words, so that a typo is found before any job starts.
CHOICES = {
    "scaling": "zscore iqr minmax log-minmax log-zscore unit-norm".split(),
    "encoding": [
        *TARGET_ENCODINGS,
        *"backward-difference base-n binary hashing helmert one-hot ordinal polynomial sum".split(),
    ],
    "optimizer": "adam adadelta adamax rmsprop".split(),
    "initialiser": "he-uniform he-normal lecun-uniform glorot-uniform glorot-normal normal".split(),
    "loss": "cross-entropy focal squared absolute huber".split(),
    "activation": "relu elu tanh softsign sigmoid".split(),
    "dense_activation": "relu elu tanh softsign sigmoid".split(),
    "unit": "gaussian multiquadric tanh".split(),
    "rule": "majority mean max".split(),
}
# A network takes these only as a representation, or only as a classifier.
ONLY_AS: dict[str, dict[str, Any]] = {
    "representation": {"scaling": "log-minmax", "encoding": "cross-fitted"},
    "classifier": {"max_rows": None},
}
TRAINING = {
    "optimizer": "adam",
    "learning_rate": 0.001,
    "initialiser": "glorot-uniform",
    "loss": "cross-entropy",
    "focal_gamma": 2.0,
    "balanced": False,
    "batch_size": 256,
    "patience": 5,
    "mixed_precision": False,
    "cuda_graphs": False,
    **ONLY_AS["representation"],
    **ONLY_AS["classifier"],
}
