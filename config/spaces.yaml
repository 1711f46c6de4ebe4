# What a network's search draws from: a list of values, or a range. Your own `spaces:` replaces
# these network by network.

spaces:
  default: &default # also for your own networks
    optimizer: [adam, adadelta, adamax, rmsprop]
    learning_rate: {low: 0.0003, high: 0.1, log: true}
    initialiser: [he-uniform, he-normal, glorot-uniform, glorot-normal, lecun-uniform]
    batch_size: [64, 128, 256]

  cnn:
    <<: *default
    loss: &losses [cross-entropy, squared]
    kernel: [2, 3, 4, 5]
    activation: &activations [relu, elu, tanh, softsign]
    dense_activation: *activations
    dropout: &dropout {low: 0.0, high: 0.5}
  lstm:
    <<: *default
    loss: *losses
    units: [64, 128, 256]
    dense_activation: *activations
    dropout: *dropout
  conv-ae:
    <<: *default
    loss: &distances [squared, absolute, huber]
    kernel: [3, 5]
    activation: *activations
  denoise-ae:
    <<: *default
    loss: *distances
    kernel: [3, 5, 7]
    activation: *activations
    dense_activation: *activations
    noise: {low: 0.1, high: 0.5}
  byte-cnn: {<<: *default, width: [32, 64, 128], kernel: [4, 6, 8], dropout: *dropout}
  autoencoder-error: {<<: *default, loss: *distances, activation: *activations}
  dcnn: {<<: *default, loss: *losses, kernel: [2, 3], activation: *activations, dropout: *dropout}

  cnn-1d: &sequence
    <<: *default
    learning_rate: {low: 0.00003, high: 0.03, log: true}
    batch_size: [128, 256, 512]
    loss: [cross-entropy, focal, squared]
    kernel: [3, 5, 7]
    activation: *activations
  fcn: *sequence
  dca: {<<: *sequence, dense_activation: [sigmoid, relu, tanh]}
  tcn-lstm: {<<: *sequence, kernel: [2, 3, 4, 5], dropout: *dropout}
  unet: {<<: *sequence, kernel: [3, 5], dropout: *dropout}
  attention-encoder:
    <<: *default
    learning_rate: {low: 0.00001, high: 0.01, log: true}
    batch_size: [128, 256, 512]
    loss: [cross-entropy, focal, squared]
    kernel: [3, 5, 7]
    dropout: *dropout
  rnn:
    <<: *default
    learning_rate: {low: 0.00003, high: 0.01, log: true}
    batch_size: [128, 256, 512]
    loss: [cross-entropy, focal, squared]
    units: [32, 64, 128]
    dropout: *dropout
