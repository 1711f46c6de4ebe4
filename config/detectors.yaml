# netrep's own methods beside the papers', on the same splits. docs/detectors.md has the results.

datasets: # by hand; docs/datasets.md has their credits
  iot-devices:
    format: capture
    files: ["{data_dir}/iot-devices/*/*.pcap"]
    labels: {from: folder}
  dad-mqtt:
    format: capture
    files: ["{data_dir}/dad-mqtt/*.pcap"]
    labels: {from: packets, files: ["{data_dir}/dad-mqtt/*_labels.csv"]}

methods:
  log-scaled: {base: handcrafted, params: {scaling: log-zscore}} # for distances between flows
  many-trees: {base: extra-trees, params: {n_estimators: 200, bootstrap: false}}
  balanced-lightgbm: {base: lightgbm, params: {balanced: true, num_leaves: 8, feature_fraction: 0.2}}
  trees-vote: {base: vote-mean, params: {ranks: [1, 2], among: [many-trees, balanced-lightgbm]}}

studies:
  devices-0: &devices
    datasets: [iot-devices]
    representations: [handcrafted, cnn, byte-cnn+handcrafted, packet-sequence,
                      byte-ngrams+handcrafted]
    classifiers: [extra-trees, many-trees, balanced-lightgbm, trees-vote]
    task: multiclass
    trials: 0
  # Four more splits, without the networks.
  devices-1: &more {<<: *devices, representations: [handcrafted, byte-ngrams+handcrafted], split: {seed: 1}}
  devices-2: {<<: *more, split: {seed: 2}}
  devices-3: {<<: *more, split: {seed: 3}}
  devices-4: {<<: *more, split: {seed: 4}}

  new-attacks: &new
    datasets: [nsl-kdd]
    representations: [log-scaled]
    classifiers: [hybrid, lightgbm, novelty-knn, isolation-forest, autoencoder-error, extra-trees]
    alarm_budget: 0.02
    epochs: 10
    trials: 0
  # Chooses among the same, by attacks that they have not seen.
  held-out-families:
    <<: *new
    split: {hold_out: [dos, probe, r2l, u2r]}
    select_by: new_attack_roc_auc

  attack-days:
    datasets: [dad-mqtt]
    representations: [handcrafted, cnn, lstm, denoise-ae, byte-ngrams+handcrafted,
                      packet-sequence+handcrafted]
    classifiers: [extra-trees, gradient-boost, lightgbm]
    split:
      by: time
      test_files: ["{data_dir}/dad-mqtt/*_wed.pcap", "{data_dir}/dad-mqtt/*_fri.pcap",
                   "{data_dir}/dad-mqtt/*_sat.pcap"]
    select_by: average_precision
    epochs: 6
    trials: 0
