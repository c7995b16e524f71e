# What `aspectune demo` runs. The data is model-labelled; see README.md.
task: opinions
data:
  train: train.jsonl
  dev: dev.jsonl
  test: test.jsonl
space:
  model: sentence-transformers/all-MiniLM-L6-v2
budget:
  trials: 6
