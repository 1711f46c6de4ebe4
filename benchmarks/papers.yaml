# The studies behind docs/papers.md: the shipped ones, cut to the data that we have.
#   netrep run STUDY --configfile benchmarks/papers.yaml

datasets:
  kdd99-sample:
    format: kdd99
    files: ["{data_dir}/kdd99/kddcup.data_10_percent.gz"]
    test: {test: ["{data_dir}/kdd99/corrected"]}
    sample: 62500
  unsw-testing-set:
    format: unsw-nb15
    files: ["{data_dir}/unsw-nb15/UNSW_NB15_testing-set.csv"]
  cic2018-excerpts:
    format: cse-cic-ids2018
    files: ["{data_dir}/cse-cic-ids2018/**/*.csv"]
    drop: [dst_port]
    drop_rows: [incomplete]

methods:
  # Narrower, for a CPU: the published widths are 64, 64, 128 and 128.
  tcn-lstm: {base: tcn-lstm, params: {width: 32}}
  unet: {base: unet, params: {width: 8}}
  fcn: {base: fcn, params: {width: 32}}
  attention-encoder: {base: attention-encoder, params: {width: 16}}
  # These searches get fewer rows and subsets, or they would take hours.
  selected-forest:
    base: best-first
    params: {classifier: deep-forest, search_rows: 3000, folds: 3, budget: 400}
  selected-ordered-forest:
    base: best-first
    params: {classifier: ordered-forest, search_rows: 3000, folds: 3, budget: 400}
  selected-svm: {base: best-first, params: {classifier: linear-svm, search_rows: 3000}}

studies:
  tcn-unet:
    datasets: [kdd99-sample]
    representations: [ordinal-minmax]
    classifiers: [tcn-lstm, unet, cnn-1d, fcn, attention-encoder, rnn]
    task: multiclass
    protocol: paper
    split: {validation: 0.2}
    epochs: 10
    trials: 0
    published: mezina-2021

  dca-excerpts: &dca
    datasets: [cic2018-excerpts]
    representations: [unit-norm, handcrafted]
    classifiers: [dca, extra-trees]
    task: multiclass
    seeds: [0, 1, 2]
    trials: 0
  dca-nsl-kdd: {<<: *dca, datasets: [nsl-kdd], task: binary, seeds: [0, 1], epochs: 10}

  selection-unsw: &lee
    datasets: [unsw-testing-set]
    representations: [minmax]
    classifiers: [naive-bayes, knn-1, pruned-tree, ordered-forest, deep-forest, linear-svm,
                  selected-bayes, selected-knn, selected-tree, selected-ordered-forest,
                  selected-forest, selected-svm,
                  majority-1-2, majority-1-3, majority-2-3, mean-1-2, mean-1-3, mean-2-3,
                  max-1-2, max-1-3, max-2-3, mean-1-6]
    task: multiclass
    split: {test: 0.3}
    select_by: accuracy
  selection-nsl-kdd: {<<: *lee, datasets: [nsl-kdd], task: binary}
