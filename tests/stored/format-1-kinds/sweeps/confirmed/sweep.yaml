task: aspects
data:
  train:
  - /tmp/example/train.jsonl
  dev:
  - /tmp/example/dev.jsonl
  test:
    test: /tmp/example/test.jsonl
space:
  model: /tmp/example/encoder
  learning_rate: 0.01
  batch_size: 8
  epochs: 10
search:
  objective: f1
  sampler: tpe
  priors: true
  prune: true
budget:
  trials: 2
resources:
  cpus: 1
  parallel: 1
precision: auto
seed: 42
baseline: true
keep: 1
experiment: aspectune
