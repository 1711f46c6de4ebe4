"""Table 8 of Naseer et al. (2020) in stock scikit-learn.

It has no ELM, so there the baseline is the textbook solution: the hidden layer's pseudo-inverse.
"""

import numpy as np
from sklearn import ensemble
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from netrep.classifiers import elm


class PseudoInverse:
    def __init__(self, machine):
        self.machine = machine

    def fit(self, X, y):
        self.machine._draw(X, np.random.RandomState(0))
        self.coef = np.linalg.pinv(self.machine.hidden(X)) @ (2.0 * y - 1)
        return self

    def decision_function(self, X):
        return self.machine.hidden(X) @ self.coef


STOCK = {
    "decision-tree": DecisionTreeClassifier(criterion="entropy", max_depth=10, random_state=0),
    "random-forest": ensemble.RandomForestClassifier(10, max_depth=5, random_state=0),
    "qda": QuadraticDiscriminantAnalysis(reg_param=0.01),
    "mlp": MLPClassifier(solver="sgd", learning_rate="adaptive", random_state=0),
    "knn": KNeighborsClassifier(15, algorithm="ball_tree", leaf_size=30),
    "svm": SVC(gamma=1 / 40, max_iter=2500),
    "extra-trees": ensemble.ExtraTreesClassifier(
        30, bootstrap=True, oob_score=True, random_state=0
    ),
    "adaboost": ensemble.AdaBoostClassifier(n_estimators=50, random_state=0),
    "gradient-boost": ensemble.GradientBoostingClassifier(
        max_leaf_nodes=20, max_depth=90, min_samples_split=5, learning_rate=0.01, random_state=24
    ),
    "elm-mlp": PseudoInverse(elm.MLPELM()),
    "elm-rbf": PseudoInverse(elm.RBFELM()),
    "elm-grbf": PseudoInverse(elm.GRBFELM()),
}


def scores(name, X, y, scored):
    """And the score above which a row is called an attack."""
    model = STOCK[name].fit(X.astype(np.float64), y)
    if hasattr(model, "predict_proba"):
        return model.predict_proba(scored.astype(np.float64))[:, 1], 0.5
    return model.decision_function(scored.astype(np.float64)), 0
