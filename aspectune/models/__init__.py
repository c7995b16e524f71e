"""Encoders and heads, tokenising, the saved model, and prediction."""
