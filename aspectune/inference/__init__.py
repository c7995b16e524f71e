"""Saved models: writing, checking and running them, alone or in a chain."""
