"""Tag heads for data in which only some texts have tags. Their loss is averaged over rows, as `SigmoidHead`'s is."""

import numpy as np
from torch import Tensor

from aspectune.models.heads.base import Targets
from aspectune.models.heads.crf import CrfHead
from aspectune.models.heads.tags import TagHead
from aspectune.models.transfer import as_indices
from aspectune.tasks import bio


class PartialTagHead(TagHead):
    def loss(self, logits: Tensor, targets: Targets) -> Tensor:
        is_known = [tag != bio.UNKNOWN for target in targets for tag in target]
        known_logits = logits.index_select(0, as_indices(np.flatnonzero(is_known), logits.device))
        return super().loss(known_logits, _known(targets))

    def loss_divisor(self, targets: Targets) -> float:
        return len(targets)

    def adapt_to_frequencies(self, targets: Targets, *, set_bias: bool, weigh_classes: bool) -> None:
        super().adapt_to_frequencies(_known(targets), set_bias=set_bias, weigh_classes=weigh_classes)


class PartialCrfHead(PartialTagHead, CrfHead):
    """The same with a CRF."""


def _known(targets: Targets) -> Targets:
    return [target for target in targets if bio.UNKNOWN not in target]
