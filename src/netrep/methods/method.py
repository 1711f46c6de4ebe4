"""What the catalog says of a method, and the settings that several share."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from typing import Literal

from netrep.methods.recipe import Recipe
from netrep.store.settings import Params


@dataclass(frozen=True)
class Method:
    # A network can serve as a representation or as a classifier. A committee joins other
    # classifiers' scores. A user's own class is whatever its place in a study makes it.
    kind: Literal["representation", "classifier", "network", "committee", "own"]
    entry: str
    summary: str
    params: Params
    paper: Params = field(default_factory=dict)  # replaces params under that protocol
    space: Params = field(default_factory=dict)  # from the config
    only_as: str | None = None  # for a network that has but one use
    needs_labels: bool = True
    needs_binary_task: bool = False  # it only tells attacks from normal flows
    reads_addresses: bool = False  # instead of the study's representations
    has_library_settings: bool = False  # scikit-learn checks its settings, and netrep does not
    uses_cores: bool = False  # more cores than one pay, as they do for every network
    # CPU seconds for a million flows, and for a network those of one epoch. The default is a guess.
    cost: int = 100

    @property
    def is_detector(self) -> bool:
        return not self.needs_labels and "classifier" in (self.kind, self.only_as)

    def can_be(self, role: str) -> bool:
        kind = "classifier" if self.kind == "committee" else self.kind
        return kind in (role, "network", "own") and self.only_as in (role, None)


def joined(name: str, known: Collection[str]) -> list[str]:
    """Return the representations that a name such as `a+b` stands for."""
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
ONLY_AS: dict[str, Params] = {
    "representation": {"scaling": "log-minmax", "encoding": "cross-fitted"},
    "classifier": {"max_rows": None},
}
# The settings of every network. The number of epochs is the study's.
TRAINING = {name: value for name, value in asdict(Recipe()).items() if name != "epochs"} | {
    "initialiser": "glorot-uniform",
    **ONLY_AS["representation"],
    **ONLY_AS["classifier"],
}
