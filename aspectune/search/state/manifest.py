"""A sweep's manifest: what was settled when it began, so that later releases' defaults cannot change it."""

from dataclasses import dataclass
from typing import Any

from aspectune.models.config import Config
from aspectune.planning.splits import FileRecord
from aspectune.result import to_json
from aspectune.search.state.trial import Trial

FORMAT = 4
"""A sweep of an earlier format does not hold its documents. `migrate/` adds them."""


@dataclass(frozen=True)
class EarlierSweep:
    """What a warm start takes over."""

    trials: list[Trial]  # best first
    do_compare: bool  # whether their scores compare with the new sweep's

    def to_stored(self) -> dict[str, Any]:
        return {"trials": [trial.to_stored() for trial in self.trials], "do_compare": self.do_compare}


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """`sweep.json` stores these fields by name, so none may be renamed."""

    format: int = FORMAT
    id: str
    name: str
    created: float
    tracking_uri: str
    data: list[FileRecord]
    versions: dict[str, str]
    spaces: dict[str, dict[str, Any]]  # by encoder, as in a sweep file
    baseline: Config | None
    encoders: dict[str, dict[str, str]]  # for each, a hub revision or the hashes of a folder's files
    origin: str  # where the folder was made
    location: str  # where it was last driven
    address: str  # where its trials last ran
    earlier: EarlierSweep | None = None

    def to_stored(self) -> dict[str, Any]:
        return {**to_json(self), "earlier": self.earlier and self.earlier.to_stored()}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Manifest":
        earlier = stored.get("earlier")
        typed: dict[str, Any] = {
            "data": [FileRecord(**file) for file in stored["data"]],
            "baseline": stored["baseline"] and Config(**stored["baseline"]),
            "earlier": earlier and EarlierSweep(list(map(Trial.from_stored, earlier["trials"])), earlier["do_compare"]),
        }
        return cls(**stored | typed)
