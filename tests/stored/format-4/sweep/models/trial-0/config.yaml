task: opinions
data:
  train:
  - /tmp/example/reviews.csv
space:
  model: /tmp/example/encoder
  learning_rate: 0.02
  batch_size: 8
  epochs: 15
  max_length: 32
  warmup: 0.1
  weight_decay: 0.01
  dropout: 0.1
  head_learning_rate: 0.02
  label_prior: true
  class_weights: false
  adversarial: 0.0
  threshold: auto
  crf: true
search:
  objective: f1
  sampler: tpe
  priors: true
  prune: true
resources:
  cpus: 1
precision: fp32
seed: 42
baseline: false
keep: 2
experiment: aspectune
