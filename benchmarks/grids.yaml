# The studies behind docs/results.md. Put each dataset in data/<name>/, then:
#   netrep run --configfile benchmarks/grids.yaml

run: [iot-devices, dad-mqtt, nsl-kdd-grid, kdd99-sample, unsw-testing-set, cic2018-excerpts]

datasets:
  kdd99-sample:
    format: kdd99
    files: ["{data_dir}/kdd99/kddcup.data_10_percent.gz"]
    test: {test: ["{data_dir}/kdd99/corrected"]}
    sample: 58000
  unsw-testing-set:
    format: unsw-nb15
    files: ["{data_dir}/unsw-nb15/UNSW_NB15_testing-set.csv"]
  cic2018-excerpts:
    format: cse-cic-ids2018
    files: ["{data_dir}/cse-cic-ids2018/**/*.csv"]

studies:
  dad-mqtt: &grid
    datasets: [dad-mqtt]
    representations: [handcrafted, cnn, lstm, conv-ae, denoise-ae]
    classifiers: [decision-tree, random-forest, qda, mlp, knn, svm, extra-trees, adaboost,
                  gradient-boost, elm-mlp, elm-rbf, elm-grbf]
    trials: 0
  iot-devices: {<<: *grid, datasets: [iot-devices], task: multiclass}
  nsl-kdd-grid: {<<: *grid, datasets: [nsl-kdd]}
  kdd99-sample: {<<: *grid, datasets: [kdd99-sample], epochs: 10}
  unsw-testing-set: {<<: *grid, datasets: [unsw-testing-set], epochs: 10, split: {validation: 0.2}}
  cic2018-excerpts: {<<: *grid, datasets: [cic2018-excerpts], task: multiclass}
