task: aspect-polarity
data:
  train:
  - /tmp/example/reviews.csv
space:
  model: /tmp/example/encoder
  learning_rate: 0.01
  batch_size: 8
  epochs: 3
  max_length: 32
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.1
  head_learning_rate: 0.00447
  label_prior: true
  class_weights: false
  pooling: mean
  threshold: fit
search:
  objective: f1
  sampler: tpe
  priors: true
  prune: true
resources:
  cpus: 1
precision: auto
seed: 42
baseline: false
keep: 1
experiment: aspectune
