# A recommended search for restaurants: a model for the aspects, and one for their polarities.
task: [aspects, pair-polarity]
data:
  train: ../data/semeval2016/ABSA16_Restaurants_Train_SB1_v2.xml
  test: ../data/semeval2016/EN_REST_SB1_TEST.xml.gold
space:
  model: [FacebookAI/roberta-base, sentence-transformers/all-MiniLM-L6-v2]
budget: {trials: 12}
