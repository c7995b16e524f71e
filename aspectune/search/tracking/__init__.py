"""Recording a sweep in MLflow. The study is the truth, and every write here can be repeated."""
