# The studies behind docs/results.md. Put each dataset in data/<name>/, then:
#   netrep run iot-devices dad-mqtt nsl-kdd --configfile benchmarks/grids.yaml

datasets:
  iot-devices:
    format: capture
    files: ["{data_dir}/iot-devices/*/*.pcap"]
    labels: {from: folder}
  dad-mqtt:
    format: capture
    files: ["{data_dir}/dad-mqtt/*.pcap"]
    labels: {from: packets, files: ["{data_dir}/dad-mqtt/*_labels.csv"]}

studies:
  iot-devices: &grid
    datasets: [iot-devices]
    representations: [handcrafted, cnn, lstm, conv-ae, denoise-ae]
    classifiers: [decision-tree, random-forest, qda, mlp, knn, svm, extra-trees, adaboost,
                  gradient-boost, elm-mlp, elm-rbf, elm-grbf]
    task: multiclass
  dad-mqtt:
    <<: *grid
    datasets: [dad-mqtt]
    task: binary
