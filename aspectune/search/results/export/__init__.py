"""Copying a model or a chain to a folder of its own, with a model card, as it is or in the ONNX form."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from aspectune.data.document import Document
from aspectune.data.read import LabelledData
from aspectune.errors import InputError
from aspectune.files import new_folder, require_unused, size_of
from aspectune.inference.chain import new_chain
from aspectune.inference.fingerprints import FINGERPRINTS_FILE
from aspectune.inference.integrity import CHECKSUMS
from aspectune.inference.measuring import SizeAndLatency
from aspectune.inference.onnx.conversion import Conversion, convert, require_onnx_form
from aspectune.inference.onnx.layout import is_onnx
from aspectune.inference.pipeline import Pipeline
from aspectune.inference.predictor import Predictor
from aspectune.inference.questions import known_names
from aspectune.inference.wheel import write_wheel
from aspectune.result import Result
from aspectune.search.results.export.model_card import CARD_FILE, chain_card, light_install, onnx_section, with_size
from aspectune.search.results.export.sources import Source
from aspectune.search.results.headline import size_in_words
from aspectune.search.state.models import CONFIG_FILE
from aspectune.spaces.spec import ModelFormat
from aspectune.units import format_megabytes

log = logging.getLogger(__name__)

_STAY_BEHIND = (CONFIG_FILE, CHECKSUMS, FINGERPRINTS_FILE)  # the config holds the paths of the user's data


@dataclass(frozen=True, eq=False, kw_only=True)
class Exported(Result):
    model: Path
    format: ModelFormat
    trial: int | None  # None for a saved model or a chain
    epoch: int | None
    is_final: bool  # if so, `trial` and `epoch` only name the search's winner
    onnx: list[Conversion]  # one for each model that was converted
    wheel: Path | None  # the light install, with an ONNX model


def export_models(
    sources: Sequence[Source], out: Path, *, format: ModelFormat | None, dev: LabelledData | None
) -> Exported:
    """Each model is loaded and run once first, so that none is published that its users could not run."""
    require_unused(out)
    if format is None:
        format = "onnx" if any(source.usual_format == "onnx" for source in sources) else "torch"
    stages = Pipeline([Predictor(source.model, allow_gpu=False) for source in sources]).stages
    for stage in stages:
        stage.try_out()
        if format == "onnx":
            require_onnx_form(stage.task)
        elif is_onnx(stage.folder):
            raise InputError(f"{stage.folder} is an ONNX model, which has no other form. Export its original.")

    conversions, wheel, out = [], None, out.resolve()
    with new_folder(out, is_output=True) as scratch:
        for source, stage, folder in zip(sources, stages, new_chain(scratch, len(sources)), strict=True):
            if format == "onnx" and not is_onnx(source.model):
                conversions.append(_convert(source, stage, folder, dev))
            else:
                _copy(source, folder)
        if len(sources) > 1:
            card = chain_card([stage.task.name for stage in stages], with_light_install=format == "onnx")
            (scratch / CARD_FILE).write_text(card, encoding="utf-8")
        if format == "onnx":
            wheel = out / write_wheel(scratch).name
    best = sources[0].best if len(sources) == 1 else None
    return Exported(
        model=out,
        format=format,
        trial=best.trial if best else None,
        epoch=best.epoch if best else None,
        is_final=bool(best and best.final),
        onnx=conversions,
        wheel=wheel,
    )


def _copy(source: Source, out: Path) -> None:
    for file in source.model.iterdir():
        if file.is_file() and file.name not in _STAY_BEHIND and file.suffix != ".whl":
            shutil.copyfile(file, out / file.name)
    card = source.card()
    if source.best and source.best.final and source.best.final.format == "onnx":
        card = with_size(card, f"It takes {format_megabytes(size_of(out))}.")
    (out / CARD_FILE).write_text(card, encoding="utf-8")


def _convert(source: Source, model: Predictor, out: Path, dev: LabelledData | None) -> Conversion:
    gold: list[Document] | None
    if dev:
        documents = model.metadata.preparation.apply(dev.spelt_as(known_names([model])).documents)
        gold = model.task.select(documents, dev.name)
    else:
        gold = source.dev()
    log.info("Converting the %s model to ONNX, and comparing it with the original", model.task.name)
    conversion = convert(model, out, gold, is_learnt=bool(gold) and not dev and source.has_learnt_dev)
    card = with_size(source.card(), size_in_words(conversion.size, conversion.latency, is_onnx=True))
    sections = [card.rstrip(), onnx_section(conversion), light_install()]
    (out / CARD_FILE).write_text("\n\n".join(sections) + "\n", encoding="utf-8")

    taken, limits = SizeAndLatency(conversion.size, conversion.latency), source.sweep and source.sweep.spec.finish
    if limits and not taken.is_within(limits.max_size, limits.max_latency):
        log.warning("in %s the model takes %s, which is beyond the sweep's limit", conversion.precision, taken)
    return conversion
