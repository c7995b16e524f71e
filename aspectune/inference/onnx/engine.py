"""Running an ONNX model on the CPU. It needs ONNX Runtime, tokenizers and NumPy."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from aspectune.inference.engine import Engine
from aspectune.inference.metadata import reporting_damage
from aspectune.inference.onnx import category_heads, layout
from aspectune.inference.onnx.session import Session
from aspectune.inference.onnx.tokenizer import LightTokenizer
from aspectune.models.category_names import Vectors
from aspectune.models.head_rows import HeadWeights
from aspectune.models.tokens import TokenRow
from aspectune.models.viterbi import CrfScores, Scores
from aspectune.tasks.opinions.columns import TEXT, heads_of
from aspectune.tasks.values import LabelSchema, Output

_AXES_WITH_PLACES = 3  # tokens, the places of characters in them, and tags


class OnnxEngine(Engine):
    def __init__(self, folder: Path, cores: int) -> None:
        self._folder, self.calls_at_once = folder, min(cores, 2)
        with reporting_damage(folder):
            description = layout.read_description(folder)
            self.tokenizer = LightTokenizer(folder / layout.TOKENIZER_FILE, description.unknown_token_id)
            self._session = Session(folder / layout.GRAPH_FILE, cores)
            self._heads = [_Head(head) for head in description.heads]
        self._class_counts = self._session.output_widths[: len(self._heads)]
        self._replaced: dict[int, Callable[[Scores], Scores]] = {}  # by the head's number: its output from the states

    def mean_states(self, rows: Sequence[TokenRow]) -> Vectors:
        means = {index: results[-1].mean(0) for index, results in self._session.run(rows)}
        return np.stack([means[index] for index in range(len(rows))])

    def head_weights(self) -> HeadWeights:
        with reporting_damage(self._folder), np.load(self._folder / layout.HEADS_FILE) as stored:
            return {key: weight.astype(np.float32) for key, weight in stored.items()}

    def with_heads(self, weights: HeadWeights, schema: LabelSchema) -> Engine:
        engine, specs = copy.copy(self), heads_of(schema)
        engine._class_counts = [self._class_counts[0], *(spec.class_count for spec in specs.values())]
        engine._replaced = {
            number: partial(category_heads.probabilities, name, weights=weights)
            for number, name in enumerate(specs, 1)
            if name != TEXT
        }
        return engine

    def infer(self, examples: Sequence[Sequence[TokenRow]]) -> list[list[Output]]:
        rows = [row for rows in examples for row in rows]
        lines = {index: self._lines_by_head(rows[index], results) for index, results in self._session.run(rows)}
        bounds = list(pairwise(accumulate(map(len, examples), initial=0)))
        outputs = []
        for number, (head, class_count) in enumerate(zip(self._heads, self._class_counts, strict=True)):
            no_lines = np.zeros((0, class_count), np.float32)
            by_example = ([lines[index][number] for index in range(start, stop)] for start, stop in bounds)
            outputs.append([head.output(np.concatenate([no_lines, *of_rows])) for of_rows in by_example])
        return outputs

    def _lines_by_head(self, row: TokenRow, results: Sequence[Scores]) -> list[Scores]:
        lines = []
        for number, head in enumerate(self._heads):
            values = self._replaced[number](results[-1]) if number in self._replaced else results[number]
            if values.ndim == _AXES_WITH_PLACES:
                lines.append(values[row.words, row.places])
            else:
                lines.append(values[row.words] if head.per_word else values)
        return lines


class _Head:
    def __init__(self, description: layout.HeadDescription) -> None:
        self.per_word, self._gives_tags = description.per_word, description.gives_tags
        self._crf = CrfScores(*(np.array(part, np.float32) for part in description.crf)) if description.crf else None

    def output(self, lines: Scores) -> Output:
        if not self._gives_tags:
            return Output(lines)
        tags = self._crf.best_path(lines) if self._crf else lines.argmax(1).tolist()
        return Output(np.exp(lines[np.arange(len(lines)), tags]), tags)
