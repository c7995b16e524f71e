"""Hyperparameter search for aspect-based sentiment analysis.

The public API is what this module exports. Everything in the subpackages may change between releases.
"""

from aspectune.api import load, sweep
from aspectune.errors import InputError, SweepError

__version__ = "0.1.0"
__all__ = ["InputError", "SweepError", "__version__", "load", "sweep"]
