"""Encoders, heads, and tokenising."""
