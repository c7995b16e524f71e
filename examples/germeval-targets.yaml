# Opinion targets on GermEval 2017, with and without a CRF. Put the shared task's files beside this one.
task: targets
data:
  train: train-2017-09-15.xml
  dev: dev-2017-09-15.xml
  test: {syn: test_syn-2017-09-15.xml, dia: test_dia-2017-09-15.xml}
space:
  model: [dbmdz/bert-base-german-uncased, distilbert/distilbert-base-german-cased]
  learning_rate: {low: 2e-5, high: 2e-4, log: true}
  batch_size: [8, 16, 32]
  epochs: [2, 3, 4]
  max_length: [256, 512]
  crf: [true, false]
budget: {trials: 24, time: 2h}
