"""The faster classifiers are still scikit-learn's models."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from netrep.classifiers.adaboost import AdaBoost
from netrep.classifiers.knn import KNN
from netrep.classifiers.mlp import MLP
from netrep.classifiers.nearest import nearest
from netrep.classifiers.svm import SVM
from netrep.methods.estimators import class_scores

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
SGD = {"solver": "sgd", "learning_rate": "adaptive", "random_state": 3, "alpha": 0.1}


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    ("ours", "stock", "settings", "within"),
    [
        (AdaBoost, AdaBoostClassifier, {"learning_rate": 0.7}, 1e-9),
        (KNN, KNeighborsClassifier, {"n_neighbors": 7, "algorithm": "brute"}, 1e-9),
        (KNN, KNeighborsClassifier, {"weights": "distance", "algorithm": "brute"}, 1e-9),
        (SVM, SVC, {"gamma": 0.1, "tol": 1e-7}, 1e-4),
        (SVM, SVC, {"gamma": "scale"}, 1e-9),
        (MLP, MLPClassifier, SGD | {"max_iter": 12}, 1e-3),
        (MLP, MLPClassifier, SGD | {"tol": 0.05}, 1e-3),  # the rate falls until it stops
        (MLP, MLPClassifier, SGD | {"max_iter": 3, "activation": "tanh"}, 1e-9),
    ],
)
def test_it_gives_the_stock_scores(ours, stock, settings, within, classes):
    X, y = make_classification(
        2600, 8, n_informative=6, n_redundant=0, n_classes=classes, random_state=classes
    )
    X[:, 0] = X[:, 0].round()
    X, rows = X.astype(np.float32), np.r_[:2200, np.arange(450) % 30]  # some rows recur
    models = [kind(**settings).fit(X[rows], y[rows]) for kind in (ours, stock)]
    np.testing.assert_allclose(*(class_scores(model, X[2200:]) for model in models), atol=within)
    if ours is MLP:
        np.testing.assert_allclose(*(model.loss_curve_ for model in models), rtol=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_neighbours_are_exact_in_tight_clusters_far_from_the_origin(seed):
    random = np.random.default_rng(seed)
    centres = random.normal(size=(9, 5 + 10 * seed)) * 10.0 ** random.integers(4, size=(9, 1))
    steps = random.integers(3, size=(5200, centres.shape[1])) * 2.0**-10  # with many ties
    points = (centres[random.integers(9, size=5200)] + steps).astype(np.float32)
    expected = cdist(points[:200], points[200:], "sqeuclidean").argsort(1, kind="stable")
    np.testing.assert_array_equal(nearest(points[200:], points[:200], 15), expected[:, :15])


def test_adaboost_stores_no_training_rows_and_takes_constant_columns():
    model = AdaBoost().fit(np.zeros((10, 3), np.float32), np.arange(10) < 3)
    assert not model.predict(np.ones((2, 3))).any()
    assert not any(stump.columns for stump in model.model_.estimators_)
