# Three of the 18 models of Hoang and Bihorac (2019): trained on restaurants, at text level.
task: [pair-aspect, pair-polarity, pair-combined]
data:
  train:
    - ../data/semeval2016/ABSA16_Restaurants_Train_English_SB2.xml
  test:
    restaurants: ../data/semeval2016/EN_REST_SB2_TEST.xml.gold
    laptops: ../data/semeval2016/EN_LAPT_SB1_TEST_.xml.gold
    hotels: ../data/semeval2015/ABSA15_Hotels_Test.xml
  level: text
space:
  model: google-bert/bert-base-uncased
  max_length: 512
budget: {trials: 1}  # the baseline alone, which is their recipe
