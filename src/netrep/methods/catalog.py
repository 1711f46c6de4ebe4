"""Every method by name.

Entries are "module:Class" strings, so that planning imports none of them, and a job depends on its
own method's code alone. `params` lists all that `methods:` in the config may change.
"""

from dataclasses import replace
from typing import Any

from netrep.methods.method import TRAINING, Method
from netrep.store.settings import Params


def _network(entry: str, summary: str, paper: Params, **params: Any) -> Method:
    paper = paper | {"encoding": "leave-one-out"}
    entry = f"netrep.networks.{entry}"
    return Method("network", entry, summary, TRAINING | params, paper)


def _autoencoder(entry: str, summary: str, paper: Params, **params: Any) -> Method:
    return replace(_network(entry, summary, paper, **params), needs_labels=False)


def _representation(entry: str, summary: str, **params: Any) -> Method:
    entry = f"netrep.representations.{entry}"
    return Method("representation", entry, summary, params, needs_labels=False)


def _detector(entry: str, summary: str, **params: Any) -> Method:
    """Describe a classifier that learns from the normal flows alone."""
    method = _classifier(f"netrep.classifiers.{entry}", summary, **params)
    return replace(method, needs_labels=False, needs_binary_task=True)


def _classifier(entry: str, summary: str, **params: Any) -> Method:
    """Describe a classifier.

    With more than `max_rows` training rows, its job draws a stratified sample.
    """
    return Method("classifier", entry, summary, {"max_rows": None} | params)


def _from_library(entry: str, summary: str, **params: Any) -> Method:
    """Describe a classifier whose settings are scikit-learn's."""
    return replace(_classifier(entry, summary, **params), has_library_settings=True)


def _vote(rule: str, summary: str) -> Method:
    params = {"rule": rule, "ranks": [1, 2, 3], "among": None}
    return Method("committee", "netrep.classifiers.voting:Vote", summary, params)


# It is not in the catalog, so that no other classifier can be given addresses.
ADDRESSES = _representation("addresses:Addresses", "Who talks to whom")

# docs/methods.md gives each one's source, and where it departs from that.
CATALOG = {
    "handcrafted": Method(
        "representation",
        "netrep.representations.handcrafted:Handcrafted",
        "Flow statistics, or a table's own columns",
        {"scaling": "zscore", "encoding": "cross-fitted"},
        {"encoding": "leave-one-out"},
        needs_labels=False,
    ),
    "byte-ngrams": _representation(
        "ngrams:ByteNgrams",
        "A payload's runs of 1 to 3 bytes",
        longest=3,
        length=2048,
        components=8,
        rows=20_000,
    ),
    "packet-sequence": _representation(
        "packets:PacketSequence", "The first packets' sizes, directions and gaps", packets=20
    ),
    "byte-cnn": replace(
        _network(
            "byte_cnn:ByteCNN",
            "Convolutions along a payload's embedded bytes",
            {},
            learning_rate=0.005,
            batch_size=64,
            width=64,
            kernel=6,
            dropout=0.2,
            length=1024,
        ),
        only_as="representation",
    ),
    "cnn": _network(
        "cnn:CNN",
        "Supervised convolutional network",
        {},
        learning_rate=0.01,
        initialiser="he-uniform",
        kernel=3,
        activation="relu",
        dense_activation="tanh",
        dropout=0.5,
    ),
    # Adadelta at the published rates barely moves the weights, so the strict protocol takes Adam.
    "lstm": _network(
        "lstm:LSTM",
        "Supervised recurrent network",
        {"optimizer": "adadelta", "learning_rate": 0.05},
        learning_rate=0.003,
        units=128,
        dense_activation="tanh",
        dropout=0.5,
    ),
    "conv-ae": _autoencoder(
        "conv_ae:ConvAE",
        "Convolutional autoencoder",
        {"optimizer": "adadelta", "learning_rate": 0.01},
        learning_rate=0.003,
        loss="squared",
        kernel=3,
        activation="relu",
    ),
    "denoise-ae": _autoencoder(
        "denoise_ae:DenoiseAE",
        "Denoising autoencoder",
        {"optimizer": "adadelta", "learning_rate": 0.001},
        learning_rate=0.003,
        initialiser="normal",
        loss="squared",
        kernel=5,
        activation="relu",
        dense_activation="relu",
        noise=0.25,
    ),
    "dcnn": _network(
        "dcnn:DCNN",
        "Convolutional network on tiled features",
        {},
        optimizer="adadelta",
        learning_rate=1.0,
        initialiser="he-normal",
        loss="squared",
        batch_size=64,
        kernel=2,
        activation="softsign",
        dropout=0.5,
    ),
    "tcn-lstm": _network(
        "tcn_lstm:TCNLSTM",
        "Temporal convolutions beside an LSTM, with focal loss",
        {},
        loss="focal",
        batch_size=512,
        width=64,
        kernel=4,
        activation="relu",
        dropout=0.3,
    ),
    "unet": _network(
        "unet:UNet",
        "U-Net along the features",
        {},
        learning_rate=0.0001,
        initialiser="he-normal",
        batch_size=512,
        width=64,
        kernel=3,
        activation="relu",
        dropout=0.5,
    ),
    "cnn-1d": _network(
        "cnn_1d:CNN1D",
        "Two small convolutions along the features",
        {"learning_rate": 0.001},
        learning_rate=0.01,
        batch_size=512,
        kernel=7,
        activation="sigmoid",
    ),
    "fcn": _network(
        "fcn:FCN",
        "Fully convolutional network",
        {},
        batch_size=512,
        width=128,
        kernel=8,
        activation="relu",
    ),
    "attention-encoder": _network(
        "attention_encoder:AttentionEncoder",
        "Convolutions with attention",
        {"learning_rate": 0.00001},
        learning_rate=0.0003,
        batch_size=512,
        width=128,
        kernel=5,
        dropout=0.2,
    ),
    "rnn": _network(
        "rnn:RNN",
        "Two plain recurrent layers",
        {},
        loss="squared",
        batch_size=512,
        units=64,
        dropout=0.2,
    ),
    "dca": _network(
        "dca:DCA",
        "Deep autoencoder, convolution and attention",
        {},
        learning_rate=0.01,
        width=64,
        kernel=3,
        activation="relu",
        dense_activation="sigmoid",
        l2=0.00001,
    ),
    "decision-tree": _from_library(
        "sklearn.tree:DecisionTreeClassifier",
        "One tree",
        criterion="entropy",
        max_depth=10,
        max_features=None,
        min_samples_leaf=1,
        ccp_alpha=0.0,
        class_weight=None,
    ),
    "random-forest": _from_library(
        "sklearn.ensemble:RandomForestClassifier",
        "A few shallow trees",
        n_estimators=10,
        criterion="gini",
        max_depth=5,
        max_features="sqrt",
        class_weight=None,
    ),
    "ordered-forest": _classifier(
        "netrep.classifiers.ordered_forest:OrderedForest",
        "A random forest whose ties go to the first feature",
        n_estimators=100,
        criterion="entropy",
        max_depth=None,
        max_features="log2",
    ),
    "naive-bayes": _from_library(
        "sklearn.naive_bayes:GaussianNB", "Gaussian naive Bayes", var_smoothing=1e-9
    ),
    "qda": _classifier(
        "netrep.classifiers.qda:QDA", "Quadratic discriminant analysis", reg_param=0.01
    ),
    "mlp": _from_library(
        "netrep.classifiers.mlp:MLP",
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
        "netrep.classifiers.knn:KNN",
        "Nearest neighbours",
        n_neighbors=15,
        weights="uniform",
        algorithm="brute",
        max_rows=200_000,  # every prediction costs a pass over them
    ),
    "svm": _classifier(
        "netrep.classifiers.svm:SVM",
        "Support vector machine with an RBF kernel",
        C=1.0,
        gamma=1 / 40,
        # Stopped after the paper's 2,500 iterations, it can be no better than chance.
        max_iter=-1,
        max_rows=20_000,
    ),
    "linear-svm": _from_library("sklearn.svm:LinearSVC", "Linear support vector machine", C=1.0),
    "extra-trees": _from_library(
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
        "netrep.classifiers.adaboost:AdaBoost",
        "Boosted stumps",
        n_estimators=50,
        learning_rate=1.0,
    ),
    "gradient-boost": _from_library(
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
        "netrep.classifiers.elm:MLPELM",
        "Extreme learning machine, projections",
        n_hidden=256,
        unit="gaussian",
    ),
    "elm-rbf": _classifier(
        "netrep.classifiers.elm:RBFELM",
        "Extreme learning machine, distances",
        n_hidden=256,
        unit="multiquadric",
    ),
    "elm-grbf": _classifier(
        "netrep.classifiers.elm:GRBFELM", "Extreme learning machine, generalised RBF", n_hidden=256
    ),
    "lightgbm": _classifier(
        "netrep.classifiers.boosting:LightGBM",
        "Gradient-boosted trees, stopped on validation rows",
        rounds=300,
        learning_rate=0.1,
        num_leaves=31,
        feature_fraction=0.3,
        min_data_in_leaf=10,
        balanced=False,
    ),
    "novelty-knn": _detector(
        "novelty:NoveltyKNN", "The distance to the nearest normal flows", n_neighbors=1, rows=20_000
    ),
    "isolation-forest": _detector(
        "novelty:Isolation",
        "How few cuts part a flow from the normal ones",
        n_estimators=200,
        rows=4096,
    ),
    "autoencoder-error": replace(
        _autoencoder(
            "dense_ae:DenseAE",
            "How badly an autoencoder of normal flows rebuilds a flow",
            {},
            learning_rate=0.003,
            loss="squared",
            width=64,
            code=16,
            activation="elu",
        ),
        only_as="classifier",
        needs_binary_task=True,
    ),
    "new-conversation": replace(
        _detector(
            "conversations:NewConversation",
            "A source, destination and service never seen together; uses addresses",
        ),
        reads_addresses=True,
    ),
    "hybrid": Method(
        "committee",
        "netrep.classifiers.hybrid:Hybrid",
        "A supervised and a novelty score, joined",
        {"members": ["lightgbm", "novelty-knn"]},
        needs_binary_task=True,
    ),
    "best-first": replace(
        _classifier(
            "netrep.classifiers.selection:Selected",
            "Another classifier, on the features that a best-first search selects",
            classifier="decision-tree",
            search_rows=10_000,
            folds=5,
            patience=5,
            budget=1000,
        ),
        uses_cores=True,
    ),
    "vote-majority": _vote("majority", "The class that most of the best three classifiers name"),
    "vote-mean": _vote("mean", "The best three classifiers' mean probability"),
    "vote-max": _vote("max", "The highest probability among the best three classifiers"),
}

# Each method's `cost`, rounded from the measurements in docs/speed.md.
COSTS = {
    "handcrafted": 5, "byte-ngrams": 50, "packet-sequence": 5, "byte-cnn": 550, "cnn": 300,
    "lstm": 650, "conv-ae": 500, "denoise-ae": 350, "dcnn": 280, "tcn-lstm": 1600, "unet": 19_000,
    "cnn-1d": 16, "fcn": 2700, "attention-encoder": 8400, "rnn": 280, "dca": 42,
    "decision-tree": 27, "random-forest": 19, "ordered-forest": 230, "qda": 4, "mlp": 195,
    "knn": 33, "svm": 39, "extra-trees": 33, "adaboost": 32, "gradient-boost": 37, "elm-mlp": 8,
    "elm-rbf": 8, "elm-grbf": 14,
}  # fmt: skip
CATALOG |= {name: replace(CATALOG[name], cost=cost) for name, cost in COSTS.items()}
