"""A torch network as an ONNX graph in full precision."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from aspectune.errors import SweepError, cause, causes
from aspectune.inference.onnx import layout
from aspectune.models.encoder import quiet
from aspectune.models.heads import Head
from aspectune.models.heads.crf import CrfHead
from aspectune.models.heads.tags import TagHead
from aspectune.models.network import Network

_TRACED_SHAPE = (3, 7)  # rows, and tokens


class _WithHeads(nn.Module):
    def __init__(self, network: Network, gives_states: bool) -> None:
        super().__init__()
        self._gives_states = gives_states
        self.encoder, self.heads = network.encoder, nn.ModuleList(network.heads)

    def forward(self, ids: Tensor, types: Tensor | None = None) -> list[Tensor]:
        segments = {} if types is None else {"token_type_ids": types}
        states = self.encoder(input_ids=ids, **segments).last_hidden_state
        outputs = [head.activation(head.logits_of_rows(states)) for head in self.heads if isinstance(head, Head)]
        return [*outputs, states] if self._gives_states else outputs


def trace(network: Network, *, gives_states: bool = False) -> onnx.ModelProto:
    names = [layout.IDS, layout.SEGMENT_TYPES] if network.has_segment_types else [layout.IDS]
    try:
        with silenced():
            network.encoder.set_attn_implementation("eager")  # which has the fewest operators
            program = torch.onnx.export(
                _WithHeads(network, gives_states).eval(),
                tuple(torch.ones(_TRACED_SHAPE, dtype=torch.long) for _ in names),
                input_names=names,
                dynamic_shapes=[(torch.export.Dim.DYNAMIC, torch.export.Dim.DYNAMIC) for _ in names],
                verbose=False,
            )
    except Exception as error:  # the tracer raises many types
        family, first = network.encoder.config.model_type, list(causes(error))[-1]
        advice = "Export it without --format onnx."
        raise SweepError(f"an encoder of the family '{family}' has no ONNX form ({cause(first)}). {advice}") from None
    assert program is not None
    graph: onnx.ModelProto = program.model_proto
    for part in (graph.graph, *graph.graph.node, *graph.graph.value_info, *graph.graph.initializer):
        del part.metadata_props[:]  # stack traces, with this machine's paths
    del graph.graph.value_info[:]
    return graph


def save_description(folder: Path, network: Network, tokenizer: Any) -> None:
    """Write what the graph needs beside it."""
    tokenizer.backend_tokenizer.save(str(folder / layout.TOKENIZER_FILE), pretty=False)
    heads = [_described(head) for head in network.heads]
    layout.Description(heads=heads, unknown_token_id=tokenizer.unk_token_id).write(folder)


def _described(head: Head) -> layout.HeadDescription:
    crf = None
    if isinstance(head, CrfHead):
        start, moves, end = head.legal_scores()
        crf = start.tolist(), moves.tolist(), end.tolist()
    return layout.HeadDescription(per_word=head.pooling == "words", gives_tags=isinstance(head, TagHead), crf=crf)


@contextmanager
def silenced() -> Iterator[None]:
    """The exporter and the quantiser report on their workings in every way there is."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with (
            quiet(),
            warnings.catch_warnings(action="ignore"),
            redirect_stdout(StringIO()),
            redirect_stderr(StringIO()),
        ):
            yield
    finally:
        logging.disable(before)
