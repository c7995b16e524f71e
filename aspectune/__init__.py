"""Hyperparameter search for aspect-based sentiment analysis.

The public API is what this module exports, with `aspectune.plugins` and `aspectune.testing`.
Everything else may change between releases. docs/python.md has examples.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aspectune.errors import InputError, SweepError

if TYPE_CHECKING:
    from aspectune.api.evaluating import check, evaluate, score
    from aspectune.api.labelling import label
    from aspectune.api.loading import load
    from aspectune.api.reviewing import review
    from aspectune.api.shipping import export, register
    from aspectune.api.stored_sweep import Sweep
    from aspectune.api.stored_sweep import open as open
    from aspectune.api.summarizing import summarize
    from aspectune.api.training import auto, plan, pretrain, sweep, train
    from aspectune.data.document import Document, Opinion

__version__ = "0.1.0"
__all__ = [  # without `open`, so that `import *` leaves Python's own alone
    "Document",
    "InputError",
    "Opinion",
    "Sweep",
    "SweepError",
    "__version__",
    "auto",
    "check",
    "evaluate",
    "export",
    "label",
    "load",
    "plan",
    "pretrain",
    "register",
    "review",
    "score",
    "summarize",
    "sweep",
    "train",
]

_MODULE_OF = {
    "Document": "data.document",
    "Opinion": "data.document",
    "Sweep": "api.stored_sweep",
    "auto": "api.training",
    "check": "api.evaluating",
    "evaluate": "api.evaluating",
    "export": "api.shipping",
    "label": "api.labelling",
    "load": "api.loading",
    "open": "api.stored_sweep",
    "plan": "api.training",
    "pretrain": "api.training",
    "register": "api.shipping",
    "review": "api.reviewing",
    "score": "api.evaluating",
    "summarize": "api.summarizing",
    "sweep": "api.training",
    "train": "api.training",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULE_OF})


def __getattr__(name: str) -> Any:
    """Import each public name when it is first used, so that `aspectune --help` waits for no library."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'aspectune' has no attribute '{name}'")
    return getattr(import_module(f"aspectune.{_MODULE_OF[name]}"), name)
