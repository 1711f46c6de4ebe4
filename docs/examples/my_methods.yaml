# In this folder: netrep run --configfile my_methods.yaml

methods:
  perceptron:
    import: my_methods.py:Perceptron
    params: {learning_rate: 0.01}
    space: {width: [16, 32, 64]}
  byte-shares: {import: "my_methods.py:ByteShares", params: {bins: 32}}
  nearest-mean: {import: "my_methods.py:NearestMean"}
  logistic: {import: "sklearn.linear_model:LogisticRegression", params: {max_iter: 1000}}

studies:
  mine:
    datasets: [demo]
    representations: [byte-shares, perceptron]
    classifiers: [nearest-mean, logistic, perceptron]
    epochs: 5
    trials: 2
