import torch
from helpers import TINY, worker_cache

from aspectune.models.config import Config
from aspectune.models.encoder import load_weights
from aspectune.models.heads.labels import LabelSetHead, OneLabelHead
from aspectune.models.heads.tags import TagHead
from aspectune.models.network import Network


def test_one_encoder_gives_several_heads_what_each_gets_alone(tiny):
    encoder, rows = load_weights(tiny.folder), worker_cache(tiny, "targets").train_rows(Config(model=TINY))[:9]
    heads = [OneLabelHead(128, 3, "first"), LabelSetHead(128, 5, "mean"), TagHead(128, 7)]
    together = Network(encoder, dict(zip("abcd", heads, strict=False)), dropout=0.1).eval()(rows)
    torch.testing.assert_close(
        together, [Network(encoder, {"head": head}, dropout=0.1).eval()(rows)[0] for head in heads]
    )
