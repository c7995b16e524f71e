task: aspect-polarity
data:
  train:
  - /tmp/example/reviews.csv
space:
  model: /tmp/example/encoder
  learning_rate: 0.01
  batch_size: 8
  epochs: 3
search:
  objective: f1
  sampler: tpe
  priors: true
  prune: true
budget:
  trials: 1
resources:
  cpus: 1
  parallel: 1
precision: auto
seed: 42
baseline: false
keep: 1
experiment: aspectune
