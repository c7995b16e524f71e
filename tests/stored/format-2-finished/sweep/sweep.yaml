task: opinions
data:
  train:
  - /tmp/example/train.jsonl
space:
  model: /tmp/example/encoder
  learning_rate: 0.01
  epochs: 6
  adversarial: 0.0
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
finish:
  max_size: 10.000000MB
precision: fp32
seed: 42
baseline: false
keep: 2
experiment: aspectune
