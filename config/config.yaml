# The shipped settings. Add your own with --configfile; config/README.md lists them all.

data_dir: data # published datasets lie in data/<name>/ under their own file names
run: [grid] # the studies that run when none is named

# For --profile slurm. What is left out, netrep asks Slurm for.
cluster:
  account: # your default one
  qos: # your default one
  partition: # the default one; or several, as in [short, long]
  gpu_partition: # `partition` if it has GPUs, or else the first that has; without any, CPUs
  gpus: true # false: networks train on CPUs, also without a cluster
  max_hours: 24 # of any one job; a network that needs longer goes on in further jobs
  max_gigabytes: # of any one job; by default, what a node has

studies:
  grid: &grid # 5 x 5 x 12 models: work for a large machine, and two datasets come by hand
    datasets: [iscx2012, nsl-kdd, kdd99, cse-cic-ids2018, unsw-nb15]
    representations: [handcrafted, cnn, lstm, conv-ae, denoise-ae]
    classifiers: [decision-tree, random-forest, qda, mlp, knn, svm, extra-trees, adaboost,
                  gradient-boost, elm-mlp, elm-rbf, elm-grbf]

  # The grid's parts. They share their models with it.
  iscx2012: {<<: *grid, datasets: [iscx2012]}
  nsl-kdd: {<<: *grid, datasets: [nsl-kdd]}
  kdd99: {<<: *grid, datasets: [kdd99]}
  cse-cic-ids2018: {<<: *grid, datasets: [cse-cic-ids2018]}
  unsw-nb15: {<<: *grid, datasets: [unsw-nb15]}

  demo: {<<: *grid, datasets: [demo], epochs: 10, trials: 0} # so that it is done in minutes

datasets:
  demo: {format: demo, size: 6000} # synthetic; raise `size` (flows) for a load test

  # Downloaded when they are first needed.
  nsl-kdd:
    format: nsl-kdd
    files: ["{data_dir}/nsl-kdd/KDDTrain+.txt"]
    test:
      test+: ["{data_dir}/nsl-kdd/KDDTest+.txt"]
      test-21: ["{data_dir}/nsl-kdd/KDDTest-21.txt"]
  kdd99: &kdd99
    format: kdd99
    files: ["{data_dir}/kdd99/kddcup.data_10_percent.gz"]
    test: {test: ["{data_dir}/kdd99/corrected"]}
  kdd99-full: {<<: *kdd99, files: ["{data_dir}/kdd99/kddcup.data.gz"]}
  cse-cic-ids2018:
    format: cse-cic-ids2018
    files:
      - "{data_dir}/cse-cic-ids2018/Wednesday-14-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Thursday-15-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Friday-16-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Thuesday-20-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Wednesday-21-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Thursday-22-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Friday-23-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Wednesday-28-02-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Thursday-01-03-2018_TrafficForML_CICFlowMeter.csv"
      - "{data_dir}/cse-cic-ids2018/Friday-02-03-2018_TrafficForML_CICFlowMeter.csv"

  # Fetched by hand; a run says from where.
  unsw-nb15:
    format: unsw-nb15
    files: ["{data_dir}/unsw-nb15/UNSW_NB15_training-set.csv"]
    test: {test: ["{data_dir}/unsw-nb15/UNSW_NB15_testing-set.csv"]}
  unsw-nb15-raw:
    format: unsw-nb15
    files:
      - "{data_dir}/unsw-nb15/UNSW-NB15_1.csv"
      - "{data_dir}/unsw-nb15/UNSW-NB15_2.csv"
      - "{data_dir}/unsw-nb15/UNSW-NB15_3.csv"
      - "{data_dir}/unsw-nb15/UNSW-NB15_4.csv"
  iscx2012: # the labelled flows alone, with their short payloads
    format: iscx2012
    files: &iscx-xml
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
  iscx2012-captures: # 84 GB, metered and sampled as by Naseer et al. (2020)
    format: capture
    files:
      - "{data_dir}/iscx2012/testbed-11jun.pcap"
      - "{data_dir}/iscx2012/testbed-12jun.pcap"
      - "{data_dir}/iscx2012/testbed-13jun.pcap"
      - "{data_dir}/iscx2012/testbed-14jun.pcap"
      - "{data_dir}/iscx2012/testbed-15jun.pcap"
      - "{data_dir}/iscx2012/testbed-16jun.pcap"
      - "{data_dir}/iscx2012/testbed-17jun.pcap"
    labels: {from: iscx-xml, files: *iscx-xml}
    flows: {active: 0}
    sample: {normal: 161270, attack: 38813}
