"""Taking a model away: to a folder of its own, or to MLflow's registry."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import Field

from aspectune.api.arguments import File, SettingsArgument, as_path, checked, overrides_of
from aspectune.api.comparing import evaluate_all
from aspectune.api.loading import load
from aspectune.data.in_memory import Data, is_file, read_data
from aspectune.data.read import LabelledData
from aspectune.errors import InputError
from aspectune.inference.evaluation import FEWEST_REVIEWS
from aspectune.inference.fingerprints import is_among, load_fingerprints
from aspectune.inference.metadata import read_metadata
from aspectune.scoring.gain import Gain
from aspectune.search.results.export import Exported, export_models
from aspectune.search.results.export.sources import Source, sources_at
from aspectune.search.tracking.registry import Registered, registry_for, require_usable_alias
from aspectune.settings import LARGEST_WHOLE_NUMBER, Settings
from aspectune.spaces.data_settings import data_settings_of
from aspectune.spaces.spec import ModelFormat

log = logging.getLogger(__name__)


class _Arguments(Settings):
    trial: Annotated[int, Field(ge=0, le=LARGEST_WHOLE_NUMBER)]
    format: ModelFormat


def export(
    model: File,
    out: File | None = None,
    *,
    then: Sequence[File] = (),
    trial: int | str | None = None,
    format: str | None = None,
    dev: Data = None,
    settings: SettingsArgument = None,
) -> Exported:
    """Copy a model to a new folder, with a model card.

    Args:
        model: A saved model, or a sweep's folder, which stands for its final model or else its winner.
        out: By default the name of `model` with `-model`, or with `-onnx`.
        then: The next models of a chain.
        trial: Take this trial of the sweep.
        format: "onnx" for a small, quick model that runs without torch; or "torch".
        dev: Labelled data on which an ONNX model is compared with the original. By default the sweep's.
        settings: Keys of the sweep file's `data`, for reading `dev`.

    Example:
        >>> aspectune.export("sweeps/first", "my-model", format="onnx").onnx[0].size
    """
    sources, path = _sources(model, then, trial), as_path(model).resolve()
    model_format = checked(_Arguments, "format", format)
    usual_out = path.with_name(f"{path.name}-{'onnx' if model_format == 'onnx' else 'model'}")
    return export_models(sources, as_path(out) if out else usual_out, format=model_format, dev=_read(dev, settings))


def register(
    model: File,
    name: str,
    *,
    alias: str = "champion",
    if_better: Data = None,
    then: Sequence[File] = (),
    trial: int | str | None = None,
    format: str | None = None,
    dev: Data = None,
    settings: SettingsArgument = None,
) -> Registered:
    """Put a copy of a model in MLflow's model registry, and move the alias to it.

    Args:
        if_better: Labelled data. The alias moves only if the model's F1 there beats that of the version that has
            the alias, by more than noise. The result's `alias_moved` tells.

    The other arguments are those of `export`.
    """
    require_usable_alias(alias)
    sources, model_format = _sources(model, then, trial), checked(_Arguments, "format", format)
    for source in sources:
        if read_metadata(source.model).schema.is_of_start:
            raise InputError(f"{source.model}: a start has no categories of its own. Register a model trained from it.")
    gold = _read(if_better, settings, "if_better")
    with TemporaryDirectory() as scratch:
        exported = export_models(sources, Path(scratch, "model"), format=model_format, dev=_read(dev, settings))
        with registry_for(sources, name) as registered:
            comparison = None
            if gold and (version := registered.version_with(alias)):
                present = registered.download(version, Path(scratch, "present"))
                models = {f"version {version}": present, "the new model": exported.model}
                comparison = _compare(models, _not_learnt_by(sources, gold), settings)
            return registered.register(exported, alias, comparison)


def _not_learnt_by(sources: Sequence[Source], gold: LabelledData) -> LabelledData:
    """On texts that it has learnt, a new model would win whatever it is worth."""
    hashes = {one for source in sources for one in load_fingerprints(source.model)}
    if not hashes:
        log.warning("an export does not know which texts it has learnt. Be sure that %s holds none of them", gold.name)
    new = [document for document in gold.documents if not is_among(document, hashes)]
    if not new:
        raise InputError(f"{gold.name}: the model has trained on all of these texts. Give --if-better other ones.")
    if learnt_count := len(gold.documents) - len(new):
        log.warning("%s: the model has trained on %d of these texts, so they are left out", gold.name, learnt_count)
    return replace(gold, documents=new)


def _compare(models: Mapping[str, Path], gold: LabelledData, settings: SettingsArgument) -> Gain:
    """The gain of the second model over the first."""
    pipelines = {name: load(path).for_question((), given_aspects=False) for name, path in models.items()}
    present, new = (by_gold[gold.name] for by_gold in evaluate_all(pipelines, {gold.name: gold}, settings).values())
    gain = new.gain_over(present)
    if gain is None:
        raise InputError(
            f"--if-better: {next(iter(models))} does the task {present.task.name} and the new model {new.task.name}, "
            "so their scores do not compare. Leave the flag out, or register the model under another name."
        )
    if gain.interval is None:
        raise InputError(f"{gold.name}: a comparison takes {FEWEST_REVIEWS} reviews that the model has not learnt.")
    return gain


def _sources(model: File, then: Sequence[File], trial: int | str | None) -> list[Source]:
    if is_file(then):
        raise InputError("`then` is a list. For one model, write it in brackets.")
    first = sources_at(as_path(model), checked(_Arguments, "trial", trial))
    return [*first, *(source for path in then for source in sources_at(as_path(path)))]


def _read(data: Data, settings: SettingsArgument, name: str = "dev") -> LabelledData | None:
    return None if data is None else read_data(data, name, data_settings_of(overrides_of(settings)).read_options)
