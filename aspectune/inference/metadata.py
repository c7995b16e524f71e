"""What a saved model says of itself, in `aspectune.json`. Reading it takes no library."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aspectune.data.prepare import Preparation
from aspectune.errors import InputError, cause
from aspectune.files import read_versioned, write_json
from aspectune.models.families import SummaryToken
from aspectune.tasks.metrics import Metrics
from aspectune.tasks.values import LabelSchema

if TYPE_CHECKING:
    from aspectune.models.config import Config

FORMAT = 2  # format 1 differs in the names of the heads' weights, which `head_weights.py` reads
METADATA_FILE = "aspectune.json"


@dataclass(frozen=True, kw_only=True)
class DomainRecord:
    """A domain that a start has learnt."""

    name: str
    texts: int
    language: str | None  # its ISO code; None if they are mixed
    files: dict[str, str]  # the SHA-256 of each, by its name
    terms: str | None  # None unless the files are those of `fetch`


@dataclass(frozen=True, kw_only=True)
class ModelMetadata:
    task: str
    schema: LabelSchema
    params: dict[str, Any]  # the config, as it is stored
    seed: int
    epoch: int
    dev: Metrics
    preparation: Preparation = field(default_factory=Preparation)
    summary_token: SummaryToken = "first"  # which every model read before this was stored
    usual_characters: int | None = None  # the median length of its training texts
    is_refit: bool = False  # if so, it has learnt the dev texts, and `dev` is the score of a run that had not
    sources: tuple[DomainRecord, ...] = ()  # of a start, or of the start that it goes back to
    weak_texts: dict[str, int] = field(default_factory=dict)  # how many it has learnt, by who labelled them

    @property
    def config(self) -> "Config":
        from aspectune.models.config import Config  # pydantic, which an ONNX model does without

        return Config(**self.params)

    @property
    def max_length(self) -> int:
        return int(self.params["max_length"])

    def to_stored(self) -> dict[str, Any]:
        stored = asdict(self)
        return {"format": FORMAT, "task": stored.pop("task"), "scheme": stored.pop("schema"), **stored}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "ModelMetadata":
        values = {member.name: stored[member.name] for member in fields(cls) if member.name in stored}
        values["schema"] = LabelSchema(**_with_tuples(stored["scheme"]))
        values["preparation"] = Preparation(**_with_tuples(stored.get("preparation", {})))
        values["sources"] = tuple(DomainRecord(**source) for source in stored.get("sources", ()))
        return cls(**values)


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()}


def is_saved_model(folder: Path) -> bool:
    return (folder / METADATA_FILE).is_file()


def write_metadata(folder: Path, metadata: ModelMetadata) -> None:
    write_json(folder / METADATA_FILE, metadata.to_stored())


def read_metadata(folder: Path) -> ModelMetadata:
    if not is_saved_model(folder):
        problem = f"holds no {METADATA_FILE}" if folder.is_dir() else "is not a folder"
        raise InputError(f"{folder} {problem}. Name a sweep's folder, or a model that `train` saved.")
    stored = read_versioned(folder / METADATA_FILE, FORMAT)
    with reporting_damage(folder):
        return ModelMetadata.from_stored(stored)


@contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # transformers, safetensors and ONNX Runtime raise many unrelated types
        raise InputError(f"{folder}: the model is damaged ({cause(error)}). Restore it from a copy.") from None
