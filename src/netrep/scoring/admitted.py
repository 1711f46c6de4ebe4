"""The names that a stored estimator's pickle may use: those that the catalog's models hold."""


def _names(listing: str) -> set[tuple[str, str]]:
    """Each line of the listing is a module, and then some of its names."""
    lines = filter(None, map(str.split, listing.splitlines()))
    return {(module, name) for module, *names in lines for name in names}


ADMITTED = _names("""
    collections Counter OrderedDict
    numpy float32 float64
    numpy.random._mt19937 MT19937
    numpy.random._pcg64 PCG64
    numpy.random._pickle __bit_generator_ctor __generator_ctor __randomstate_ctor
    numpy.random.bit_generator SeedSequence __pyx_unpickle_SeedSequence
    builtins slice

    netrep.classifiers.adaboost AdaBoost Stump
    netrep.classifiers.boosting LightGBM
    netrep.classifiers.conversations NewConversation
    netrep.classifiers.elm GRBFELM MLPELM RBFELM
    netrep.classifiers.hybrid Hybrid
    netrep.classifiers.knn KNN
    netrep.classifiers.mlp MLP
    netrep.classifiers.neural Neural
    netrep.classifiers.novelty Isolation NoveltyKNN Squash
    netrep.classifiers.ordered_forest OrderedForest
    netrep.classifiers.qda QDA Regularised
    netrep.classifiers.reconstruction Reconstruction
    netrep.classifiers.selection Selected
    netrep.classifiers.svm SVM
    netrep.classifiers.voting Vote
    netrep.representations.addresses Addresses
    netrep.representations.handcrafted Handcrafted
    netrep.representations.learned Learned
    netrep.representations.ngrams ByteNgrams
    netrep.representations.packets PacketSequence

    sklearn._loss._loss CyHalfBinomialLoss __pyx_unpickle_CyHalfBinomialLoss
    sklearn._loss._loss CyHalfMultinomialLoss __pyx_unpickle_CyHalfMultinomialLoss
    sklearn._loss.link Interval LogitLink MultinomialLogit
    sklearn._loss.loss HalfBinomialLoss HalfMultinomialLoss
    sklearn.discriminant_analysis QuadraticDiscriminantAnalysis
    sklearn.ensemble._forest ExtraTreesClassifier RandomForestClassifier
    sklearn.ensemble._hist_gradient_boosting.binning _BinMapper
    sklearn.ensemble._hist_gradient_boosting.gradient_boosting HistGradientBoostingClassifier
    sklearn.ensemble._hist_gradient_boosting.predictor TreePredictor
    sklearn.ensemble._iforest IsolationForest
    sklearn.ensemble._weight_boosting AdaBoostClassifier
    sklearn.linear_model._logistic LogisticRegression
    sklearn.naive_bayes GaussianNB
    sklearn.neural_network._stochastic_optimizers AdamOptimizer SGDOptimizer
    sklearn.preprocessing._data MinMaxScaler Normalizer RobustScaler StandardScaler
    sklearn.preprocessing._label LabelBinarizer LabelEncoder
    sklearn.svm._classes LinearSVC
    sklearn.tree._classes DecisionTreeClassifier ExtraTreeClassifier ExtraTreeRegressor
""")
# The parts of k-NN's search trees. Their indices are not read: the tree is built again.
SEARCH_TREES = _names("""
    sklearn.metrics._dist_metrics EuclideanDistance64 newObj
    sklearn.neighbors._ball_tree BallTree newObj
    sklearn.neighbors._kd_tree KDTree newObj
""")
