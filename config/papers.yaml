# A study for each paper, with its data, protocol and settings, and the figures that it published.
# docs/papers.md has our results, and where we depart from each.

studies:
  naseer-2020:
    datasets: [iscx2012-captures]
    representations: [handcrafted, cnn, lstm, conv-ae, denoise-ae]
    classifiers: [decision-tree, random-forest, qda, mlp, knn, svm, extra-trees, adaboost,
                  gradient-boost, elm-mlp, elm-rbf, elm-grbf]
    protocol: paper
    trials: 0 # its own search's winners are the settings under this protocol
    published: naseer-2020

  naseer-2018:
    datasets: [nsl-kdd-both]
    representations: [iqr]
    classifiers: [dcnn, tree-2018, forest-2018, qda, mlp-2018, knn-2018, svm-2018, naive-bayes,
                  elm-mlp-2018, elm-rbf-2018, elm-grbf-2018]
    protocol: paper
    split: {by: groups} # the 20% file repeats rows of the whole, which must not be validated on
    epochs: 15
    trials: 0
    published: naseer-2018

  mezina-2021:
    datasets: [kdd99-full, cse-cic-ids2018-nine]
    representations: [ordinal-minmax]
    classifiers: [tcn-lstm, unet, cnn-1d, fcn, attention-encoder, rnn]
    task: multiclass
    protocol: paper
    split: {test: 0.1, folds: 5}
    epochs: 10
    trials: 0
    published: mezina-2021

  dca:
    datasets: [cse-cic-ids2018-78]
    representations: [unit-norm]
    classifiers: [dca]
    task: multiclass
    trials: 0

  lee-2019: &lee
    datasets: [unsw-nb15, iscx2012-balanced]
    representations: [minmax]
    classifiers: [naive-bayes, knn-1, pruned-tree, ordered-forest, deep-forest, linear-svm,
                  selected-bayes, selected-knn, selected-tree, selected-ordered-forest,
                  selected-forest, selected-svm,
                  majority-1-2, majority-1-3, majority-2-3, mean-1-2, mean-1-3, mean-2-3,
                  max-1-2, max-1-3, max-2-3, mean-1-6]
    task: multiclass
    split: {test: 0.3, folds: 10}
    select_by: accuracy
  lee-2019-nsl-kdd: {<<: *lee, datasets: [nsl-kdd], task: binary}

  encoders: # Table 2 of Naseer and Saleem (2018); with iscx2012-captures, Table 7 of the 2020 paper
    datasets: [nsl-kdd]
    representations: [backward-difference, base-n, binary, hashing, helmert, leave-one-out, one-hot,
                      ordinal, polynomial, sum, handcrafted]
    classifiers: [forest-2018]
    select_by: accuracy
    published: encoders

datasets:
  nsl-kdd-both:
    format: nsl-kdd
    files: ["{data_dir}/nsl-kdd/KDDTrain+.txt", "{data_dir}/nsl-kdd/KDDTrain+_20Percent.txt"]
    test:
      test+: ["{data_dir}/nsl-kdd/KDDTest+.txt"]
      test-21: ["{data_dir}/nsl-kdd/KDDTest-21.txt"]
  cse-cic-ids2018-nine: &nine # without the day that has four more columns
    format: cse-cic-ids2018
    files:
      - "{data_dir}/cse-cic-ids2018/Wednesday-14-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Thursday-15-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Friday-16-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Wednesday-21-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Thursday-22-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Friday-23-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Wednesday-28-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Thursday-01-03-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Friday-02-03-2018_TrafficForML_CICFlowMeter.csv"
    labels: {from: column, name: attack}
    drop: [start]
    drop_rows: [incomplete]
  cse-cic-ids2018-78: {<<: *nine, labels: {from: column}, drop: [dst_port]}
  iscx2012-balanced:
    format: iscx2012
    files:
      - "{data_dir}/iscx2012/TestbedSatJun12Flows.xml"
      - "{data_dir}/iscx2012/TestbedSunJun13Flows.xml"
      - "{data_dir}/iscx2012/TestbedMonJun14Flows.xml"
      - "{data_dir}/iscx2012/TestbedTueJun15-1Flows.xml"
      - "{data_dir}/iscx2012/TestbedTueJun15-2Flows.xml"
      - "{data_dir}/iscx2012/TestbedTueJun15-3Flows.xml"
      - "{data_dir}/iscx2012/TestbedWedJun16-1Flows.xml"
      - "{data_dir}/iscx2012/TestbedWedJun16-2Flows.xml"
      - "{data_dir}/iscx2012/TestbedWedJun16-3Flows.xml"
      - "{data_dir}/iscx2012/TestbedThuJun17-1Flows.xml"
      - "{data_dir}/iscx2012/TestbedThuJun17-2Flows.xml"
      - "{data_dir}/iscx2012/TestbedThuJun17-3Flows.xml"
    sample: {normal: 20000, attack: 100000} # there are fewer attacks, so all of them
    drop_rows: [duplicates]

methods:
  iqr: {base: handcrafted, params: {scaling: iqr}}
  minmax: {base: handcrafted, params: {scaling: minmax}}
  ordinal-minmax: {base: handcrafted, params: {scaling: minmax, encoding: ordinal}}
  unit-norm: {base: handcrafted, params: {scaling: unit-norm}}
  backward-difference: {base: handcrafted, params: {encoding: backward-difference}}
  base-n: {base: handcrafted, params: {encoding: base-n}}
  binary: {base: handcrafted, params: {encoding: binary}}
  hashing: {base: handcrafted, params: {encoding: hashing}}
  helmert: {base: handcrafted, params: {encoding: helmert}}
  leave-one-out: {base: handcrafted, params: {encoding: leave-one-out}}
  one-hot: {base: handcrafted, params: {encoding: one-hot}}
  ordinal: {base: handcrafted, params: {encoding: ordinal}}
  polynomial: {base: handcrafted, params: {encoding: polynomial}}
  sum: {base: handcrafted, params: {encoding: sum}}

  # Naseer and Saleem (2018), Table 5
  tree-2018: {base: decision-tree, params: {max_depth: 5, criterion: gini, max_features: 8}}
  forest-2018: {base: random-forest, params: {max_features: 5}}
  mlp-2018: {base: mlp, params: {solver: adam, alpha: 0.01}}
  knn-2018: {base: knn, params: {n_neighbors: 8}}
  svm-2018: {base: svm, params: {gamma: 0.02439}}
  elm-mlp-2018: {base: elm-mlp, params: {n_hidden: 512, unit: tanh}}
  elm-rbf-2018: {base: elm-rbf, params: {n_hidden: 512, unit: tanh}}
  elm-grbf-2018: {base: elm-grbf, params: {n_hidden: 512}}

  # Lee (2019), as near to Weka's defaults as scikit-learn comes
  knn-1: {base: knn, params: {n_neighbors: 1}}
  pruned-tree: {base: decision-tree, params: {max_depth: null, min_samples_leaf: 2, ccp_alpha: 0.0001}}
  deep-forest:
    base: random-forest
    params: {n_estimators: 100, criterion: entropy, max_depth: null, max_features: log2}
  selected-bayes: {base: best-first, params: {classifier: naive-bayes}}
  selected-knn: {base: best-first, params: {classifier: knn-1}}
  selected-tree: {base: best-first, params: {classifier: pruned-tree}}
  selected-ordered-forest: {base: best-first, params: {classifier: ordered-forest}}
  selected-forest: {base: best-first, params: {classifier: deep-forest}}
  selected-svm: {base: best-first, params: {classifier: linear-svm}}
  majority-1-2:
    base: vote-majority
    params:
      ranks: [1, 2]
      among: &selected [selected-bayes, selected-knn, selected-tree, selected-ordered-forest,
                        selected-forest, selected-svm]
  majority-1-3: {base: vote-majority, params: {ranks: [1, 3], among: *selected}}
  majority-2-3: {base: vote-majority, params: {ranks: [2, 3], among: *selected}}
  mean-1-2: {base: vote-mean, params: {ranks: [1, 2], among: *selected}}
  mean-1-3: {base: vote-mean, params: {ranks: [1, 3], among: *selected}}
  mean-2-3: {base: vote-mean, params: {ranks: [2, 3], among: *selected}}
  max-1-2: {base: vote-max, params: {ranks: [1, 2], among: *selected}}
  max-1-3: {base: vote-max, params: {ranks: [1, 3], among: *selected}}
  max-2-3: {base: vote-max, params: {ranks: [2, 3], among: *selected}}
  mean-1-6: {base: vote-mean, params: {ranks: [1, 6], among: *selected}} # the best with the worst

published:
  naseer-2020:
    source: Naseer, Ali, Dominic and Saleem (2020), section 5.1.2 and Tables 9 and 10
    figures:
      - {dataset: iscx2012, representation: cnn, scores: {roc_auc: 0.9925}}
      - {dataset: iscx2012, representation: lstm, scores: {roc_auc: 0.9775}}
      - {dataset: iscx2012, representation: handcrafted, scores: {roc_auc: 0.8625}}
      - {dataset: iscx2012, classifier: decision-tree, scores: {roc_auc: 0.993, average_precision: 0.984}}
      - {dataset: iscx2012, classifier: random-forest, scores: {roc_auc: 0.9956, average_precision: 0.9924}}
      - {dataset: iscx2012, classifier: qda, scores: {roc_auc: 0.8922, average_precision: 0.6967}}
      - {dataset: iscx2012, classifier: mlp, scores: {roc_auc: 0.9504, average_precision: 0.8824}}
      - {dataset: iscx2012, classifier: knn, scores: {roc_auc: 0.995, average_precision: 0.988}}
      - {dataset: iscx2012, classifier: svm, scores: {roc_auc: 0.8944, average_precision: 0.7008}}
      - {dataset: iscx2012, classifier: extra-trees, scores: {roc_auc: 0.9958, average_precision: 0.9924}}
      - {dataset: iscx2012, classifier: adaboost, scores: {roc_auc: 0.9878, average_precision: 0.9768}}
      - {dataset: iscx2012, classifier: gradient-boost, scores: {roc_auc: 0.989, average_precision: 0.9822}}
      - {dataset: iscx2012, classifier: elm-mlp, scores: {roc_auc: 0.9584, average_precision: 0.864}}
      - {dataset: iscx2012, classifier: elm-rbf, scores: {roc_auc: 0.9302, average_precision: 0.8414}}
      - {dataset: iscx2012, classifier: elm-grbf, scores: {roc_auc: 0.693, average_precision: 0.5046}}
  naseer-2018:
    source: Naseer and Saleem (2018), Tables 6, 7 and 9
    figures:
      - {test_set: test+, classifier: dcnn, scores: {accuracy: 0.8522, roc_auc: 0.965, average_precision: 0.97}}
      - {test_set: test+, classifier: forest-2018, scores: {roc_auc: 0.958, average_precision: 0.96}}
      - {test_set: test+, classifier: svm-2018, scores: {roc_auc: 0.920, average_precision: 0.89}}
      - {test_set: test+, classifier: tree-2018, scores: {roc_auc: 0.915, average_precision: 0.92}}
      - {test_set: test+, classifier: mlp-2018, scores: {roc_auc: 0.887}}
      - {test_set: test+, classifier: knn-2018, scores: {average_precision: 0.90}}
      - {test_set: test-21, classifier: dcnn, scores: {accuracy: 0.6956, roc_auc: 0.926, average_precision: 0.98}}
      - {test_set: test-21, classifier: svm-2018, scores: {roc_auc: 0.867, average_precision: 0.94}}
      - {test_set: test-21, classifier: knn-2018, scores: {roc_auc: 0.825}}
      - {test_set: test-21, classifier: elm-grbf-2018, scores: {roc_auc: 0.807, average_precision: 0.93}}
      - {test_set: test-21, classifier: elm-rbf-2018, scores: {roc_auc: 0.803, average_precision: 0.93}}
      - {test_set: test-21, classifier: forest-2018, scores: {average_precision: 0.93}}
  mezina-2021:
    source: Mezina, Burget and Travieso-Gonzalez (2021), abstract
    figures:
      - {dataset: kdd99, classifier: tcn-lstm, scores: {accuracy: 0.92}}
      - {dataset: kdd99, classifier: unet, scores: {accuracy: 0.93}}
      - {dataset: cse-cic-ids2018, classifier: tcn-lstm, scores: {accuracy: 0.97}}
      - {dataset: cse-cic-ids2018, classifier: unet, scores: {accuracy: 0.94}}
  encoders:
    source: Naseer and Saleem (2018), Table 2, and Naseer et al. (2020), Table 7
    figures: # both papers score on training data, so ours are the validation rows' scores
      - {dataset: nsl-kdd, representation: backward-difference, scores: {encoded_width: 81, validation_score: 0.961925}}
      - {dataset: nsl-kdd, representation: base-n, scores: {encoded_width: 13, validation_score: 0.961925}}
      - {dataset: nsl-kdd, representation: binary, scores: {encoded_width: 13, validation_score: 0.96205}}
      - {dataset: nsl-kdd, representation: hashing, scores: {encoded_width: 8, validation_score: 0.91865}}
      - {dataset: nsl-kdd, representation: helmert, scores: {encoded_width: 81, validation_score: 0.9621}}
      - {dataset: nsl-kdd, representation: leave-one-out, scores: {encoded_width: 3, validation_score: 0.96215}}
      - {dataset: nsl-kdd, representation: one-hot, scores: {encoded_width: 84, validation_score: 0.96195}}
      - {dataset: nsl-kdd, representation: ordinal, scores: {encoded_width: 3, validation_score: 0.96195}}
      - {dataset: nsl-kdd, representation: polynomial, scores: {encoded_width: 81, validation_score: 0.962}}
      - {dataset: nsl-kdd, representation: sum, scores: {encoded_width: 81, validation_score: 0.961975}}
      - {dataset: iscx2012, representation: backward-difference, scores: {encoded_width: 11136, validation_score: 0.9096}}
      - {dataset: iscx2012, representation: base-n, scores: {encoded_width: 61, validation_score: 0.991}}
      - {dataset: iscx2012, representation: binary, scores: {encoded_width: 61, validation_score: 0.99}}
      - {dataset: iscx2012, representation: hashing, scores: {encoded_width: 8, validation_score: 0.9304}}
      - {dataset: iscx2012, representation: helmert, scores: {encoded_width: 11136, validation_score: 0.8928}}
      - {dataset: iscx2012, representation: leave-one-out, scores: {encoded_width: 9, validation_score: 0.9994}}
      - {dataset: iscx2012, representation: one-hot, scores: {encoded_width: 11145, validation_score: 0.9968}}
      - {dataset: iscx2012, representation: ordinal, scores: {encoded_width: 9, validation_score: 0.9938}}
      - {dataset: iscx2012, representation: sum, scores: {encoded_width: 11136, validation_score: 0.9962}}
