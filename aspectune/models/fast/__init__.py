"""The fast path: an encoder's own weights, run on real tokens only. It gives the states of its own forward pass.

Each family that has it is a file here, and an entry in `FAST_FAMILIES`.
"""

from typing import Any

from aspectune.models.fast.base import FastFamily
from aspectune.models.fast.bert import Bert
from aspectune.models.fast.deberta import Deberta
from aspectune.models.fast.distilbert import DistilBert
from aspectune.models.fast.electra import Electra
from aspectune.models.fast.modernbert import ModernBert
from aspectune.models.fast.mpnet import MpNet

FAST_FAMILIES: tuple[FastFamily, ...] = (Bert(), DistilBert(), Electra(), MpNet(), Deberta(), ModernBert())


def fast_family(config: Any) -> FastFamily | None:
    """The family that runs an encoder with this transformers config, or None if it takes the plain path."""
    return next((family for family in FAST_FAMILIES if family.supports(config)), None)
