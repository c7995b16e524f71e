"""MLflow's run ids as a sweep last saw them. The file can be deleted, since the runs are found again by their tags."""

from dataclasses import asdict, dataclass, field

from pydantic import TypeAdapter

from aspectune.files import write_json
from aspectune.search.state.folder import SweepFolder


@dataclass(frozen=True)
class RunIds:
    run_id: str | None = None  # the sweep's own run
    trials: dict[str, str] = field(default_factory=dict)  # by the trial's number
    is_in_step: bool = False  # whether MLflow then held all that the study does

    @classmethod
    def read(cls, folder: SweepFolder) -> "RunIds":
        try:
            return TypeAdapter(cls).validate_json(folder.run_ids_file.read_bytes())
        except (OSError, ValueError):
            return cls()

    def write(self, folder: SweepFolder) -> None:
        write_json(folder.run_ids_file, asdict(self))
