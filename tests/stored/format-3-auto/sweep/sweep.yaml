task: opinions
data:
  train:
  - /tmp/example/reviews.csv
  test:
    test: /tmp/example/test.jsonl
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
  time: 80s
resources:
  cpus: 1
finish:
  auto: true
precision: fp32
seed: 42
baseline: false
keep: 2
experiment: aspectune
