# The shipped settings. Add your own with --configfile; config/README.md lists them all.

data_dir: data # published datasets lie in data/<name>/ under their own file names
run: [demo] # the studies that run when none is named

datasets:
  demo: # synthetic; raise `size` (flows) for a load test
    format: demo
    size: 6000

  nsl-kdd: # from github.com/defcom17/NSL_KDD
    format: nsl-kdd
    files: ["{data_dir}/nsl-kdd/KDDTrain+.txt"]
    test:
      test+: ["{data_dir}/nsl-kdd/KDDTest+.txt"]
      test-21: ["{data_dir}/nsl-kdd/KDDTest-21.txt"]

studies:
  demo:
    datasets: [demo]
    representations: &representations [handcrafted, cnn, lstm, conv-ae, denoise-ae]
    classifiers: &classifiers
      [decision-tree, random-forest, qda, mlp, knn, svm, extra-trees, adaboost,
       gradient-boost, elm-mlp, elm-rbf, elm-grbf]
    epochs: 10 # few, so that it is done in minutes

  nsl-kdd:
    datasets: [nsl-kdd]
    representations: *representations
    classifiers: *classifiers
