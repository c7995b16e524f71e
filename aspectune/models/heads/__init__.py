"""The heads. Each gives a summed loss, so a step may be cut anywhere without changing its gradient."""

from aspectune.models.config import Config
from aspectune.models.families import SummaryToken
from aspectune.models.heads.base import Head, Targets
from aspectune.models.heads.crf import CrfHead
from aspectune.models.heads.labels import LabelSetHead, OneLabelHead
from aspectune.models.heads.partial_tags import PartialCrfHead, PartialTagHead
from aspectune.models.heads.sigmoids import CategoryAttentionHead, SigmoidHead
from aspectune.models.heads.tags import TagHead
from aspectune.models.pooling import Pooling
from aspectune.tasks.base import ExampleBuilder
from aspectune.tasks.values import MAIN_HEAD, LabelSchema, SigmoidHeadSpec

__all__ = ["Head", "Targets", "make_heads"]


def make_heads(
    examples: ExampleBuilder, schema: LabelSchema, config: Config, *, width: int, summary_token: SummaryToken
) -> dict[str, Head]:
    """A task's new heads by name, on states of this `width`."""
    main = _main_head(examples, schema, config, width, summary_token)
    auxiliary = {name: _sigmoid_head(spec, width) for name, spec in examples.auxiliary_heads(schema).items()}
    return {MAIN_HEAD: main, **auxiliary}


def _main_head(
    examples: ExampleBuilder, schema: LabelSchema, config: Config, width: int, summary_token: SummaryToken
) -> Head:
    class_count = examples.class_count(schema)
    if examples.head_kind == "tags":
        may_lack_spans = schema.kinds or examples.auxiliary_heads(schema)  # it learns several kinds of label
        plain, with_crf = (PartialTagHead, PartialCrfHead) if may_lack_spans else (TagHead, CrfHead)
        return (with_crf if config.crf else plain)(width, class_count, tags_characters=schema.tags_characters)
    pooling: Pooling = "mean" if config.pooling == "mean" else summary_token
    if examples.head_kind == "label":
        return OneLabelHead(width, class_count, pooling)
    return LabelSetHead(width, class_count, pooling)


def _sigmoid_head(spec: SigmoidHeadSpec, width: int) -> Head:
    if spec.category_count:
        return CategoryAttentionHead(width, spec.class_count, spec.category_count)
    return SigmoidHead(width, spec.class_count, "words" if spec.per == "word" else "mean")
