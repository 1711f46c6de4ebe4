# 300 models that fit quickly, on real datasets with their whole test sets.

datasets:
  nsl-kdd:
    format: nsl-kdd
    files: ["{data_dir}/nsl-kdd/KDDTrain+_20Percent.txt"]
    test:
      test+: ["{data_dir}/nsl-kdd/KDDTest+.txt"]
      test-21: ["{data_dir}/nsl-kdd/KDDTest-21.txt"]
  kdd99:
    format: kdd99
    files: ["{data_dir}/kdd99/kddcup.data_10_percent.gz"]
    test: {test: ["{data_dir}/kdd99/corrected"]}
    sample: 30000
  unsw-nb15: {format: unsw-nb15, files: ["{data_dir}/unsw-nb15/UNSW_NB15_testing-set.csv"]}

methods:
  tree-3: {base: decision-tree, params: {max_rows: 2000, max_depth: 3}}
  tree-6: {base: decision-tree, params: {max_rows: 2000, max_depth: 6}}
  tree-10: {base: decision-tree, params: {max_rows: 2000}}
  forest-3: {base: random-forest, params: {max_rows: 2000, n_estimators: 3}}
  forest-10: {base: random-forest, params: {max_rows: 2000}}
  extra-3: {base: extra-trees, params: {max_rows: 2000, n_estimators: 3}}
  extra-10: {base: extra-trees, params: {max_rows: 2000, n_estimators: 10}}
  bayes: {base: naive-bayes, params: {max_rows: 2000}}
  elm-16: {base: elm-mlp, params: {max_rows: 2000, n_hidden: 16, unit: tanh}}
  elm-48: {base: elm-mlp, params: {max_rows: 2000, n_hidden: 48, unit: tanh}}
  rbf-16: {base: elm-rbf, params: {max_rows: 2000, n_hidden: 16}}
  rbf-48: {base: elm-rbf, params: {max_rows: 2000, n_hidden: 48}}

studies:
  three-hundred:
    datasets: [nsl-kdd, kdd99, unsw-nb15, iot-devices, dad-mqtt]
    representations: [handcrafted, log-scaled, minmax, iqr, unit-norm]
    classifiers: [tree-3, tree-6, tree-10, forest-3, forest-10, extra-3, extra-10, bayes,
                  elm-16, elm-48, rbf-16, rbf-48]
    task: multiclass
