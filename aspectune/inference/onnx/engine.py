"""Running an ONNX model on the CPU. It needs ONNX Runtime, tokenizers and NumPy."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from aspectune.cgroup import usable_cores
from aspectune.inference.engine import Engine
from aspectune.inference.metadata import reporting_damage
from aspectune.inference.onnx import category_heads, layout
from aspectune.inference.onnx.tokenizer import LightTokenizer
from aspectune.models.category_names import Vectors
from aspectune.models.head_rows import HeadWeights
from aspectune.models.tokens import TokenRow
from aspectune.models.viterbi import CrfScores, Scores
from aspectune.tasks.opinions.columns import TEXT, heads_of
from aspectune.tasks.values import LabelSchema, Output

_MOST_THREADS_FOR_A_ROW = 4
_ROWS_TO_SHARE_OUT = 8  # from here on, the cores take different rows


class OnnxEngine(Engine):
    def __init__(self, folder: Path) -> None:
        onnxruntime.disable_telemetry_events()
        self._folder, self._cores = folder, usable_cores()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(self._cores, _MOST_THREADS_FOR_A_ROW)
        with reporting_damage(folder):
            description = layout.read_description(folder)
            self.tokenizer = LightTokenizer(folder / layout.TOKENIZER_FILE, description.unknown_token_id)
            self._session = onnxruntime.InferenceSession(folder / layout.GRAPH_FILE, options, ["CPUExecutionProvider"])
            self._heads = [_Head(head) for head in description.heads]
        self._has_types = layout.SEGMENT_TYPES in [given.name for given in self._session.get_inputs()]
        self._class_counts = [output.shape[-1] for output in self._session.get_outputs()[: len(self._heads)]]
        self._replaced: dict[int, Callable[[Scores], Scores]] = {}  # by the head's number: its output from the states

    def mean_states(self, rows: Sequence[TokenRow]) -> Vectors:
        return np.stack([self._run(row)[-1].mean(0) for row in rows])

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
        if sum(map(len, examples)) < _ROWS_TO_SHARE_OUT or self._cores == 1:
            by_example = list(map(self._outputs_of, examples))
        else:
            with ThreadPoolExecutor(self._cores) as pool:
                by_example = list(pool.map(self._outputs_of, examples))
        return [[outputs[number] for outputs in by_example] for number in range(len(self._heads))]

    def _outputs_of(self, rows: Sequence[TokenRow]) -> list[Output]:
        """Each head's output for one example. Its rows are decoded as one."""
        lines_by_head = [[np.zeros((0, count), np.float32)] for count in self._class_counts]
        for row in rows:
            results = self._run(row)
            for number, (head, lines) in enumerate(zip(self._heads, lines_by_head, strict=True)):
                values = self._replaced[number](results[-1]) if number in self._replaced else results[number]
                lines.append(values[row.words] if head.per_word else values)
        return [head.output(np.concatenate(lines)) for head, lines in zip(self._heads, lines_by_head, strict=True)]

    def _run(self, row: TokenRow) -> list[Scores]:
        inputs = {layout.IDS: row.ids.astype(np.int64)}
        if self._has_types:
            inputs[layout.SEGMENT_TYPES] = (np.arange(len(row)) >= len(row) - row.second_segment).astype(np.int64)
        return list(self._session.run(None, inputs))


class _Head:
    def __init__(self, description: layout.HeadDescription) -> None:
        self.per_word, self._gives_tags = description.per_word, description.gives_tags
        self._crf = CrfScores(*(np.array(part, np.float32) for part in description.crf)) if description.crf else None

    def output(self, lines: Scores) -> Output:
        if not self._gives_tags:
            return Output(lines)
        tags = self._crf.best_path(lines) if self._crf else lines.argmax(1).tolist()
        return Output(np.exp(lines[np.arange(len(lines)), tags]), tags)
