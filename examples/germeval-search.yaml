# A recommended search: the default space, on a strong encoder and a fast one.
task: [relevance, polarity, aspects, aspect-polarity, targets]
data:
  train: ../data/germeval2017/train-2017-09-15.xml
  dev: ../data/germeval2017/dev-2017-09-15.xml
  test:
    syn: ../data/germeval2017/test_syn-2017-09-15.xml
    dia: ../data/germeval2017/test_dia-2017-09-15.xml
space:
  model: [dbmdz/bert-base-german-uncased, distilbert/distilbert-base-german-cased]
budget: {trials: 20}
