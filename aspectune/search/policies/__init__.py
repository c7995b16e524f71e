"""What to train next. Each phase of a command has a policy, which the driver asks whenever a worker is free."""
