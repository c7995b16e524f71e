"""Running an ONNX graph on many rows: in batches of one length, which the cores share out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import onnxruntime

from aspectune.inference.onnx import layout
from aspectune.inference.threads import map_on_threads
from aspectune.models.tokens import TokenRow
from aspectune.models.viterbi import Scores

_TOKENS_IN_A_BATCH = 512
_MOST_THREADS_FOR_A_ROW = 4
_ROWS_TO_SHARE_OUT = 16


class Session:
    """A few rows are run one by one, each on several threads. With many, each core takes whole batches.

    ONNX Runtime fixes its threads as it loads the graph, so it loads it a second time for those.
    """

    def __init__(self, file: Path, cores: int) -> None:
        onnxruntime.disable_telemetry_events()
        self._file, self._cores = file, cores
        self._for_few = _loaded(file, threads=min(cores, _MOST_THREADS_FOR_A_ROW))
        inputs = self._for_few.get_inputs()
        self._has_types = layout.SEGMENT_TYPES in [given.name for given in inputs]
        self._takes_batches = len(inputs[0].shape) == 2
        self.output_widths: list[int] = [output.shape[-1] for output in self._for_few.get_outputs()]

    @cached_property
    def _for_many(self) -> onnxruntime.InferenceSession:
        return _loaded(self._file, threads=1)

    def run(self, rows: Sequence[TokenRow]) -> Iterator[tuple[int, list[Scores]]]:
        """Each row's index and its outputs, in any order."""
        indices = list(self._batches(rows))
        batches = [[rows[index] for index in batch] for batch in indices]
        is_shared_out = self._cores > 1 and len(rows) >= _ROWS_TO_SHARE_OUT
        run_batch = partial(self._run_batch, self._for_many if is_shared_out else self._for_few)
        by_batch = map_on_threads(run_batch, batches, self._cores if is_shared_out else 1)
        for batch, outputs in zip(indices, by_batch, strict=True):
            yield from zip(batch, outputs, strict=True)

    def _batches(self, rows: Sequence[TokenRow]) -> Iterator[list[int]]:
        by_length = defaultdict(list)
        for index, row in enumerate(rows):
            by_length[len(row)].append(index)
        for length, indices in sorted(by_length.items(), reverse=True):
            size = max(_TOKENS_IN_A_BATCH // length, 1) if self._takes_batches else 1
            yield from (indices[start : start + size] for start in range(0, len(indices), size))

    def _run_batch(self, session: onnxruntime.InferenceSession, rows: Sequence[TokenRow]) -> list[list[Scores]]:
        inputs = {layout.IDS: np.stack([row.ids for row in rows], dtype=np.int64)}
        if self._has_types:
            first_segments = np.array([[len(row) - row.second_segment] for row in rows])
            inputs[layout.SEGMENT_TYPES] = (np.arange(len(rows[0])) >= first_segments).astype(np.int64)
        if not self._takes_batches:
            return [session.run(None, {name: values[0] for name, values in inputs.items()})]
        return list(map(list, zip(*session.run(None, inputs), strict=True)))


def _loaded(file: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
