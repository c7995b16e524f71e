"""Scoring beyond a task's own: the shared tasks' rules, files of predictions, and the bootstrap."""
