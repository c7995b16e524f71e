task: opinions
data:
  train:
  - /tmp/example/reviews.csv
space:
  model: /tmp/example/encoder
  learning_rate: 0.02
  head_learning_rate: 0.02
  batch_size: 8
  epochs: 15
  adversarial: 0.0
search:
  objective: f1
  sampler: tpe
  priors: true
  prune: true
budget:
  trials: 1
  time: 100s
resources:
  cpus: 1
  parallel: 1
finish:
  auto: true
precision: fp32
seed: 42
baseline: false
keep: 2
experiment: aspectune
