"""The files that make a model's folder one that MLflow can load, describe, and build an environment for."""

import json
import platform
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from aspectune.inference import wheel
from aspectune.inference.chain import stages_in
from aspectune.inference.fingerprints import FINGERPRINTS_FILE
from aspectune.inference.metadata import ModelMetadata, read_metadata
from aspectune.inference.onnx.layout import is_onnx
from aspectune.search.tracking.client import MlflowClient, Model, ModelSignature, types, uploading
from aspectune.tasks import get_task
from aspectune.tasks.base import CLASSIFIES_GIVEN_ASPECTS

_EXAMPLE_TEXT = "The soup was cold, but the waiter was kind."
_EXAMPLE_FILE, _REQUEST_FILE = "input_example.json", "serving_input_example.json"
_TEXT_COLUMNS = {"relevance": ("relevant", "boolean"), "text polarity": ("polarity", "string")}
_OPINION_TYPES = {"category": "string", "polarity": "string", "start": "long", "end": "long", "confidence": "double"}
_ENVIRONMENT_FILES = {"virtualenv": "python_env.yaml", "conda": "conda.yaml"}


def upload_model(client: MlflowClient, run_id: str, folder: Path, artifact_path: str) -> None:
    with TemporaryDirectory() as scratch:
        _write_environment(folder, Path(scratch))
        _write_description(folder, Path(scratch), Model(artifact_path=artifact_path, run_id=run_id))
        for part in (folder, Path(scratch)):
            for file in sorted(filter(Path.is_file, part.rglob("*"))):
                if file.name != FINGERPRINTS_FILE:
                    below = file.parent.relative_to(part)
                    with uploading([file]):
                        client.log_artifact(run_id, str(file), (artifact_path / below).as_posix())


def _write_environment(model: Path, out: Path) -> None:
    """Aspectune comes from a wheel beside the model, and the libraries in the versions that made it.

    pip looks for a path where it runs, which in a Docker build is elsewhere, but for links beside the requirements.
    """
    version, libraries = wheel.version_of(wheel.write_wheel(out)), list(wheel.FOR_ONNX)
    ours = f"aspectune=={version}"
    if not is_onnx(stages_in(model)[0]):
        ours, libraries = f"aspectune[torch]=={version}", [*libraries, *wheel.FOR_TORCH]
    pins = [f"{name}=={metadata.version(name).partition('+')[0]}" for name in ("mlflow", *libraries)]
    requirements, python = ["--find-links .", *pins, ours], platform.python_version()
    (out / "requirements.txt").write_text("\n".join(requirements) + "\n", encoding="utf-8")
    environments = {
        "virtualenv": {"python": python, "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]},
        "conda": {"channels": ["conda-forge"], "dependencies": [f"python={python}", "pip", {"pip": requirements}]},
    }
    for manager, environment in environments.items():
        (out / _ENVIRONMENT_FILES[manager]).write_text(yaml.safe_dump(environment), encoding="utf-8")


def _write_description(model: Path, out: Path, description: Model) -> None:
    """It names our loader, so it holds no code."""
    row = example_row(model)
    example = {"columns": list(row), "data": [list(row.values())]}
    (out / _EXAMPLE_FILE).write_text(json.dumps(example), encoding="utf-8")
    (out / _REQUEST_FILE).write_text(json.dumps({"dataframe_split": example}), encoding="utf-8")
    description.saved_input_example_info = {
        "artifact_path": _EXAMPLE_FILE,
        "serving_input_path": _REQUEST_FILE,
        "type": "dataframe",
        "pandas_orient": "split",
    }
    description.signature = _signature(model)
    description.add_flavor(
        "python_function",
        loader_module="aspectune.serving",
        python_version=platform.python_version(),
        env=_ENVIRONMENT_FILES,
    )
    description.save(out / "MLmodel")


def example_row(model: Path) -> dict[str, str]:
    """Of a request."""
    needs_aspects = get_task(read_metadata(stages_in(model)[0]).task).role == CLASSIFIES_GIVEN_ASPECTS
    return {"text": _EXAMPLE_TEXT} | ({"aspects": "food"} if needs_aspects else {})


def _signature(model: Path) -> ModelSignature:
    """It has no inputs. With named ones MLflow drops a bare list of texts, and with unnamed ones a table's columns."""
    keys = {key for stage in stages_in(model) for key in predicted_keys(read_metadata(stage))}
    properties = [types.Property(key, kind, required=False) for key, kind in _OPINION_TYPES.items() if key in keys]
    outputs = [types.ColSpec("long", "id"), types.ColSpec("string", "text")]
    outputs += [types.ColSpec(kind, name, required=False) for key, (name, kind) in _TEXT_COLUMNS.items() if key in keys]
    if properties:
        outputs.append(types.ColSpec(types.Array(types.Object(properties)), "opinions", required=False))
    return ModelSignature(outputs=types.Schema(outputs))


def predicted_keys(metadata: ModelMetadata) -> set[str]:
    """Those of `_TEXT_COLUMNS` and `_OPINION_TYPES` that a model gives."""
    role, schema = get_task(metadata.task).role, metadata.schema
    is_whole = role == "opinions"
    has_spans = role == "spans" or "spans" in schema.kinds
    has_opinions = role in ("aspects", CLASSIFIES_GIVEN_ASPECTS) or has_spans or bool(is_whole and schema.categories)
    has_polarities = bool(schema.labels) if is_whole else metadata.task not in ("aspects", "pair-aspect", "per-aspect")
    is_given = {
        "relevance": role == "relevance" or "relevance" in schema.kinds,
        "text polarity": role == "polarity" or bool(schema.text_polarities),
        "category": has_opinions,
        "polarity": has_opinions and has_polarities,
        "start": has_spans,
        "end": has_spans,
        "confidence": has_opinions,
    }
    return {key for key in is_given if is_given[key]}
