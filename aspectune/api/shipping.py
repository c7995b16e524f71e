"""Taking a model away: to a folder of its own, or to MLflow's registry."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import Field

from aspectune.api.arguments import File, SettingsArgument, as_path, checked, overrides_of
from aspectune.data.in_memory import Data, is_file, read_data
from aspectune.data.read import LabelledData
from aspectune.errors import InputError
from aspectune.inference.metadata import read_metadata
from aspectune.search.results.export import Exported, export_models
from aspectune.search.results.export.sources import Source, sources_at
from aspectune.search.tracking.registry import Registered, register_export, require_usable_alias
from aspectune.settings import LARGEST_WHOLE_NUMBER, Settings
from aspectune.spaces.data_settings import data_settings_of
from aspectune.spaces.spec import ModelFormat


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
    then: Sequence[File] = (),
    trial: int | str | None = None,
    format: str | None = None,
    dev: Data = None,
    settings: SettingsArgument = None,
) -> Registered:
    """Put a copy of a model in MLflow's model registry. The other arguments are those of `export`."""
    require_usable_alias(alias)
    sources, model_format = _sources(model, then, trial), checked(_Arguments, "format", format)
    for source in sources:
        if read_metadata(source.model).schema.is_of_start:
            raise InputError(f"{source.model}: a start has no categories of its own. Register a model trained from it.")
    with TemporaryDirectory() as scratch:
        exported = export_models(sources, Path(scratch, "model"), format=model_format, dev=_read(dev, settings))
        return register_export(exported, sources, name, alias)


def _sources(model: File, then: Sequence[File], trial: int | str | None) -> list[Source]:
    if is_file(then):
        raise InputError("`then` is a list. For one model, write it in brackets.")
    first = sources_at(as_path(model), checked(_Arguments, "trial", trial))
    return [*first, *(source for path in then for source in sources_at(as_path(path)))]


def _read(dev: Data, settings: SettingsArgument) -> LabelledData | None:
    return None if dev is None else read_data(dev, "dev", data_settings_of(overrides_of(settings)).read_options)
