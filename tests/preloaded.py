"""Importing this imports the libraries that take a command ten seconds, and spares them the garbage collector."""

import gc

import mlflow  # noqa: F401
import ray.tune  # noqa: F401
import sklearn.metrics  # noqa: F401
from transformers import AutoModel, AutoTokenizer, BertModel  # noqa: F401

import aspectune.api.stored_sweep
import aspectune.search.tracking.runs
import aspectune.trainables.requests  # noqa: F401

gc.freeze()
