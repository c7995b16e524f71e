"""Making a saved model's ONNX form, in the least precision that keeps its score."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from aspectune.data.document import Document
from aspectune.data.read import read_labelled
from aspectune.errors import InputError
from aspectune.inference.measuring import measure_saved
from aspectune.inference.metadata import METADATA_FILE
from aspectune.inference.onnx import layout
from aspectune.inference.onnx.layout import PRECISIONS, Precision
from aspectune.inference.predictor import Predictor
from aspectune.models.category_names import is_of_name_map
from aspectune.models.head_rows import HeadWeights
from aspectune.result import Result
from aspectune.tasks.base import Task
from aspectune.tasks.values import Output

log = logging.getLogger(__name__)

_MOST_LOSS = 0.005  # of F1
_MOST_DRIFT = 0.2  # of the probability that moves most in a text, on average; where no score can be had
_SAMPLE = Path(__file__).parents[2] / "data" / "sample" / "dev.jsonl"


@dataclass(frozen=True, eq=False, kw_only=True)
class Attempt(Result):
    precision: Precision
    f1: float | None  # None where `original_f1` is
    same_answers: int  # the texts that it labels just as the original does


@dataclass(frozen=True, eq=False, kw_only=True)
class Conversion(Result):
    precision: Precision
    texts: int  # those of dev, or else the bundled sample's
    original_f1: float | None  # None without dev texts that are new to the model
    has_learnt_texts: bool  # then they show how far the two forms differ, but not how good they are
    attempts: list[Attempt]  # the last is the one that was kept
    size: int
    latency: float


def require_onnx_form(task: Task) -> None:
    if task.task_for_label:
        raise InputError(
            f"the task {task.name} has a network for each category, and so no ONNX form. "
            "Leave out --format onnx, or train the task aspects."
        )


def convert(original: Predictor, out: Path, dev: Sequence[Document] | None, *, is_learnt: bool = False) -> Conversion:
    """Write the ONNX model into the folder `out`.

    Args:
        dev: Documents that the task has selected.
        is_learnt: Whether the model is known to have trained on them, whatever its hashes say.
    """
    from aspectune.inference.onnx import graph, quantising  # torch
    from aspectune.inference.torch_engine import TorchEngine

    assert isinstance(original.engine, TorchEngine)
    learnt = original.learnt_among(dev or ())
    is_learnt = is_learnt or 2 * len(learnt) > len(dev or ())
    if dev and not is_learnt:
        dev = [document for document in dev if document not in learnt]
    texts, schema = dev or read_labelled(_SAMPLE, log_reading=False).documents, original.metadata.schema
    original_f1 = original.evaluate(dev)["f1"] if dev else None
    original_outputs = original.outputs(texts, schema)
    original_answers = _answers(original, texts, original_outputs)

    shutil.copyfile(original.folder / METADATA_FILE, out / METADATA_FILE)
    graph.save_description(out, original.engine.network, original.engine.tokenizer)
    if original.reads_names:
        _save_heads(original.engine.head_weights(), out)
    traced, attempts = graph.trace(original.engine.network, gives_states=original.reads_names), []
    for precision in PRECISIONS:
        quantising.save_graph(traced, precision, out / layout.GRAPH_FILE)
        converted = Predictor(out)
        outputs, f1 = converted.outputs(texts, schema), converted.evaluate(dev)["f1"] if dev else None
        answers = zip(_answers(converted, texts, outputs), original_answers, strict=True)
        same_answers = sum(answer == expected for answer, expected in answers)
        attempts.append(Attempt(precision=precision, f1=None if is_learnt else f1, same_answers=same_answers))
        if f1 is None or original_f1 is None:
            is_faithful = fmean(map(_drift, outputs, original_outputs)) <= _MOST_DRIFT
        else:
            is_faithful = original_f1 - f1 <= _MOST_LOSS
        if is_faithful:
            taken = measure_saved(converted, texts)
            return Conversion(
                precision=precision,
                texts=len(texts),
                original_f1=None if is_learnt else original_f1,
                has_learnt_texts=is_learnt,
                attempts=attempts,
                **taken._asdict(),
            )
    raise InputError(
        f"{original.folder}: its ONNX form answers otherwise than the original, even in full precision. "
        "Export it without --format onnx."
    )


def _save_heads(weights: HeadWeights, out: Path) -> None:
    """The name maps are nearly all of them, and do with half precision."""
    stored: dict[str, Any] = {
        key: weight.astype(np.float16) if is_of_name_map(key) else weight for key, weight in weights.items()
    }
    np.savez(out / layout.HEADS_FILE, **stored)


def _answers(model: Predictor, texts: Sequence[Document], outputs: Sequence[Output]) -> list[object]:
    """What the model says of each text, without its confidence."""
    return [
        (
            said.relevant,
            said.polarity,
            {(opinion.category, opinion.polarity, opinion.start, opinion.end) for opinion in said.opinions or ()},
        )
        for said in model.task.decoder.decode_all(texts, outputs, model.metadata.schema)
    ]


def _drift(original: Output, other: Output) -> float:
    pairs = zip(
        (original.probabilities, *original.auxiliary.values()),
        (other.probabilities, *other.auxiliary.values()),
        strict=True,
    )
    return max(float(np.abs(first - second).max(initial=0)) for first, second in pairs)
