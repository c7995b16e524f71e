"""One output for each example, from what the heads say of its rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aspectune.models.tokens import TokenRow
from aspectune.tasks.base import ExampleBuilder
from aspectune.tasks.values import LabelSchema, Output


def join_outputs(
    outputs_by_head: Sequence[Sequence[Output]],
    rows_by_example: Sequence[Sequence[TokenRow]],
    builder: ExampleBuilder,
    schema: LabelSchema,
) -> list[Output]:
    outputs = builder.join_heads(outputs_by_head, schema)
    if builder.head_kind == "tags":  # each word is tagged in one window, and the decoder weighs the other heads'
        return outputs
    return [_joined(output, rows, builder, schema) for output, rows in zip(outputs, rows_by_example, strict=True)]


def _joined(output: Output, rows: Sequence[TokenRow], builder: ExampleBuilder, schema: LabelSchema) -> Output:
    """The output with one line for all windows of the text, or one for those of each phrase."""
    firsts = [index for index, row in enumerate(rows) if not row.continues]
    if len(firsts) == len(rows):
        return output
    lines = [builder.join_windows(windows, schema) for windows in np.split(output.probabilities, firsts[1:])]
    return replace(output, probabilities=np.stack(lines))
