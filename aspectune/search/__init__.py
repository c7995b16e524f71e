"""The sweep: the Optuna study, the Ray launch, MLflow tracking and the results."""
