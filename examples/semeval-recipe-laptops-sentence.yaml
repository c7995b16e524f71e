# Three of the 18 models of Hoang and Bihorac (2019): trained on laptops, at sentence level.
task: [pair-aspect, pair-polarity, pair-combined]
data:
  train:
    - ../data/semeval2016/ABSA16_Laptops_Train_SB1_v2.xml
  test:
    restaurants: ../data/semeval2016/EN_REST_SB1_TEST.xml.gold
    laptops: ../data/semeval2016/EN_LAPT_SB1_TEST_.xml.gold
    hotels: ../data/semeval2015/ABSA15_Hotels_Test.xml
  level: sentence
space:
  model: google-bert/bert-base-uncased
budget: {trials: 1}  # the baseline alone, which is their recipe
