"""Every method by name.

Entries are "module:Class" strings, so that planning imports none of them, and a job depends on its
own method's code alone. `params` lists all that `methods:` in the config may change.
"""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Method:
    kind: Literal["representation", "classifier"]
    entry: str
    summary: str
    params: dict[str, Any]
    paper: dict[str, Any] = field(default_factory=dict)  # replaces params under that protocol
    network: str | None = None


# For settings that take one of a few words, so that a typo is found before any job starts.
CHOICES = {
    "scaling": ("zscore", "iqr", "log-minmax"),
    "encoding": ("cross-fitted", "leave-one-out"),
    "optimizer": ("adam", "adadelta"),
    "initialiser": ("he-uniform", "glorot-uniform", "normal"),
}


def _network(network: str, summary: str, params: dict[str, Any], **paper: Any) -> Method:
    shared = {"optimizer": "adam", "batch_size": 256, "patience": 5, "encoding": "cross-fitted"}
    entry = "netrep.representations.learned:Learned"
    paper["encoding"] = "leave-one-out"
    return Method("representation", entry, summary, shared | params, paper, network)


def _classifier(entry: str, summary: str, **params: Any) -> Method:
    """With more than `max_rows` training rows, its job draws a stratified sample."""
    return Method("classifier", entry, summary, {"max_rows": None} | params)


# Naseer et al. (2020): networks as in Table 5, classifiers as in Table 8. Adadelta at the published
# rates barely moves the weights, so the strict protocol takes Adam; docs/methods.md has the rest.
CATALOG = {
    "handcrafted": Method(
        "representation",
        "netrep.representations.handcrafted:Handcrafted",
        "Flow statistics, or a table's own columns",
        {"scaling": "zscore", "encoding": "cross-fitted"},
        {"encoding": "leave-one-out"},
    ),
    "cnn": _network(
        "netrep.networks.cnn:CNN",
        "Supervised convolutional network",
        {"learning_rate": 0.01, "initialiser": "he-uniform"},
    ),
    "lstm": _network(
        "netrep.networks.lstm:LSTM",
        "Supervised recurrent network",
        {"learning_rate": 0.003, "initialiser": "glorot-uniform"},
        optimizer="adadelta",
        learning_rate=0.05,
    ),
    "conv-ae": _network(
        "netrep.networks.conv_ae:ConvAE",
        "Convolutional autoencoder",
        {"learning_rate": 0.003, "initialiser": "glorot-uniform"},
        optimizer="adadelta",
        learning_rate=0.01,
    ),
    "denoise-ae": _network(
        "netrep.networks.denoise_ae:DenoiseAE",
        "Denoising autoencoder",
        {"learning_rate": 0.003, "initialiser": "normal"},
        optimizer="adadelta",
        learning_rate=0.001,
    ),
    "decision-tree": _classifier(
        "sklearn.tree:DecisionTreeClassifier",
        "One tree",
        criterion="entropy",
        max_depth=10,
        max_features=None,
        min_samples_leaf=1,
        class_weight=None,
    ),
    "random-forest": _classifier(
        "sklearn.ensemble:RandomForestClassifier",
        "A few shallow trees",
        n_estimators=10,
        criterion="gini",
        max_depth=5,
        max_features="sqrt",
        class_weight=None,
    ),
    "qda": _classifier(
        "netrep.classifiers.qda:QDA", "Quadratic discriminant analysis", reg_param=0.01
    ),
    "mlp": _classifier(
        "sklearn.neural_network:MLPClassifier",
        "Perceptron with one hidden layer",
        hidden_layer_sizes=[100],
        activation="relu",
        solver="sgd",
        alpha=0.0001,
        learning_rate="adaptive",
        learning_rate_init=0.001,
        max_iter=200,
    ),
    "knn": _classifier(
        "sklearn.neighbors:KNeighborsClassifier",
        "Nearest neighbours",
        n_neighbors=15,
        weights="uniform",
        algorithm="brute",
        max_rows=200_000,  # every prediction costs a pass over them
    ),
    "svm": _classifier(
        "sklearn.svm:SVC",
        "Support vector machine with an RBF kernel",
        C=1.0,
        gamma=1 / 40,
        # Stopped after the paper's 2,500 iterations, it can be no better than chance.
        max_iter=-1,
        max_rows=20_000,
    ),
    "extra-trees": _classifier(
        "sklearn.ensemble:ExtraTreesClassifier",
        "Extremely randomised trees",
        n_estimators=30,
        criterion="gini",
        max_depth=None,
        max_features="sqrt",
        bootstrap=True,
        class_weight=None,
    ),
    "adaboost": _classifier(
        "sklearn.ensemble:AdaBoostClassifier",
        "Boosted stumps",
        n_estimators=50,
        learning_rate=1.0,
    ),
    "gradient-boost": _classifier(
        "sklearn.ensemble:HistGradientBoostingClassifier",
        "Gradient-boosted trees, on histograms",
        max_iter=100,
        max_leaf_nodes=20,
        max_depth=90,
        min_samples_leaf=2,
        learning_rate=0.01,
        early_stopping=False,
    ),
    "elm-mlp": _classifier(
        "netrep.classifiers.elm:MLPELM", "Extreme learning machine, projections", n_hidden=256
    ),
    "elm-rbf": _classifier(
        "netrep.classifiers.elm:RBFELM", "Extreme learning machine, multiquadrics", n_hidden=256
    ),
    "elm-grbf": _classifier(
        "netrep.classifiers.elm:GRBFELM", "Extreme learning machine, generalised RBF", n_hidden=256
    ),
}
