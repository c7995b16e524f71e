# Aspect categories on SemEval-2016 restaurants, with the default space. Put the shared task's files beside this one.
task: aspects
data:
  train: ABSA16_Restaurants_Train_SB1_v2.xml
  test: EN_REST_SB1_TEST.xml.gold
space:
  model: sentence-transformers/all-MiniLM-L6-v2
budget: {trials: 6}
