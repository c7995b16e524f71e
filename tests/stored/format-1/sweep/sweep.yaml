task: targets
data:
  train:
  - /tmp/example/train.jsonl
  dev:
  - /tmp/example/dev.jsonl
space:
  model: /tmp/example/encoder
  crf: true
  learning_rate: 0.01
  epochs: 20
  batch_size: 8
budget:
  trials: 2
resources:
  cpus: 1
precision: auto
seed: 42
baseline: true
keep: 1
experiment: aspectune
