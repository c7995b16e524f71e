# The grid that Corvonato (2021) considered for subtasks A to C: 18 configs on each of seven encoders.
task: [relevance, polarity, aspects, aspect-polarity]
data:
  train: ../data/germeval2017/train-2017-09-15.xml
  dev: ../data/germeval2017/dev-2017-09-15.xml
  test:
    syn: ../data/germeval2017/test_syn-2017-09-15.xml
    dia: ../data/germeval2017/test_dia-2017-09-15.xml
space:
  model:
    - dbmdz/bert-base-german-uncased
    - dbmdz/bert-base-german-cased
    - google-bert/bert-base-german-cased
    - google-bert/bert-base-multilingual-uncased
    - google-bert/bert-base-multilingual-cased
    - distilbert/distilbert-base-german-cased
    - distilbert/distilbert-base-multilingual-cased
  learning_rate: [5e-5, 3e-5, 2e-5]
  batch_size: [32, 16]
  epochs: [4, 3, 2]
  max_length: 256
  warmup: 0
  weight_decay: 0
  dropout: 0.1
  head_learning_rate: null
  label_prior: false
  class_weights: false
  pooling: cls
  threshold: 0.5
budget: {trials: 126}
