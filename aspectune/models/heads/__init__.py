"""The heads. Each gives a summed loss, so a step may be cut anywhere without changing its gradient."""

from aspectune.models.config import Config
from aspectune.models.families import SummaryToken
from aspectune.models.heads.base import Head, Targets
from aspectune.models.heads.crf import CrfHead
from aspectune.models.heads.labels import LabelSetHead, OneLabelHead
from aspectune.models.heads.tags import TagHead
from aspectune.models.pooling import Pooling
from aspectune.tasks.values import HeadKind

__all__ = ["Head", "Targets", "make_head"]


def make_head(kind: HeadKind, config: Config, *, width: int, class_count: int, summary_token: SummaryToken) -> Head:
    """A new head on states of this `width`."""
    if kind == "tags":
        return CrfHead(width, class_count) if config.crf else TagHead(width, class_count)
    pooling: Pooling = "mean" if config.pooling == "mean" else summary_token
    return OneLabelHead(width, class_count, pooling) if kind == "label" else LabelSetHead(width, class_count, pooling)
