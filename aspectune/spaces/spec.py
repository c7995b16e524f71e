"""What a sweep is to do: every key of the sweep file, for one task."""

from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, SkipValidation

from aspectune.errors import InputError
from aspectune.models.config import Config
from aspectune.settings import LARGEST_WHOLE_NUMBER, Bytes, Name, Seconds, Settings
from aspectune.spaces.data_settings import DataSettings
from aspectune.spaces.dimensions import Choice, Space, fixed_values, space_to_json
from aspectune.tasks.objective import Objective
from aspectune.units import MIB

DEFAULT_TRIALS = 20
FUNCTION_PREFIX = "python:"
"""Marks an objective that is a user's function. Only its name is stored."""

_MODELS_IN_A_RACE = 4  # refits and contenders, counted in models of the largest encoder
_Count = Annotated[int, Field(ge=1, le=LARGEST_WHOLE_NUMBER)]


class Budget(Settings):
    trials: _Count | None = Field(default=None, description="the baseline included; 20 unless `time` is set")
    time: Seconds | None = Field(default=None, description="such as `90min`, counted from the start of the command")

    @property
    def most_trials(self) -> int | None:
        return self.trials or (None if self.time else DEFAULT_TRIALS)


class SearchSettings(Settings):
    objective: str = Field(default="f1", description="the score that picks the epoch and the winner")
    sampler: Literal["tpe", "gp", "random", "grid"] = Field(default="tpe", description="what proposes the configs")
    priors: bool = Field(default=True, description="try three likely configs before the sampler's")
    prune: bool = Field(default=True, description="stop trials that cannot win")
    warm_start: str | None = Field(default=None, description="the folder of an earlier sweep to start from")

    @property
    def objective_name(self) -> str:
        """The key of the objective's score."""
        return self.objective.removeprefix(FUNCTION_PREFIX)

    def objective_with(self, given: Objective | None) -> Objective:
        """The objective to score with. One that is a user's function must be `given` again, as it is never stored."""
        name, is_function = self.objective_name, self.objective.startswith(FUNCTION_PREFIX)
        if given is None and is_function:
            raise InputError(
                f"the objective is the Python function {name}, and a function is never stored. Go on from Python, "
                f"and pass it again: aspectune.open(DIR).resume(objective={name}), and the same for confirm, "
                "aspectune.train and aspectune.sweep. To train a config by another score, --set search.objective=f1."
            )
        if given and (not is_function or given.name != name):
            raise InputError(
                f"objective: the trials are ranked by {name}, so they would not compare with ones ranked by "
                f"{given.name}. Pass the same objective, or start a new sweep."
            )
        return given or Objective(name)


class ResourceSettings(Settings):
    cpus: _Count | None = Field(
        default=None, description="cores per trial; by default they are shared among up to four trials"
    )
    gpus: Annotated[float, Field(ge=0, le=1)] | None = Field(
        default=None,
        examples=["0.5"],
        description="GPUs per trial: 0, 1 or a share of one; by default up to four small trials share one",
    )
    parallel: _Count | None = Field(default=None, description="the most trials at once; by default as many as fit")
    memory: Bytes | None = Field(
        default=None,
        description="the limit per trial, such as `16GiB`; by default the GPU's, or a share of the free RAM",
    )

    @property
    def allows_gpu(self) -> bool:
        return self.gpus != 0


ModelFormat = Literal["torch", "onnx"]


class FinishSettings(Settings):
    auto: bool = Field(default=False, description="search by cost and then finish, all within `budget.time`")
    max_size: Bytes | None = Field(default=None, description="of the final model's folder, such as `100MB`")
    max_latency: Seconds | None = Field(default=None, description="for one text on this machine's CPU, such as `20ms`")
    format: ModelFormat = Field(
        default="torch", description="the form that the limits apply to, and that `export` writes"
    )


class SweepSpec(Settings):
    task: Name = Field(default="", description="a task, or a list of tasks; by default `opinions`")
    data: DataSettings = DataSettings()
    space: SkipValidation[Space] = Field(default={}, description="for each hyperparameter a value, a list, or a range")
    search: SearchSettings = SearchSettings()
    budget: Budget = Budget()
    resources: ResourceSettings = ResourceSettings()
    finish: FinishSettings = FinishSettings()
    storage: str | None = Field(
        default=None, description="a shared path or S3 URI, from which interrupted trials continue"
    )
    precision: Literal["auto", "fp32", "bf16", "fp16"] = Field(
        default="auto", description="`auto` is bf16 where that is faster; else fp16 on a GPU, and fp32 on a CPU"
    )
    seed: int = Field(default=42, ge=0, le=LARGEST_WHOLE_NUMBER, description="for the sampler and for every trial")
    baseline: bool | None = Field(
        default=None,
        description="run the paper's recipe as trial 0; by default not if it is outside your space and trials are few",
    )
    keep: _Count = Field(
        default=2,
        description="the leading models that stay, besides the baseline's, the default's and each encoder's best",
    )
    experiment: Name = Field(default="aspectune", description="the MLflow experiment")

    @property
    def encoder_names(self) -> tuple[str, ...]:
        return tuple(self.space["model"].options())

    @property
    def fixes_threshold(self) -> bool:
        """Whether the user has given the threshold as a number."""
        return isinstance(fixed_values(self.space).get("threshold"), float)

    @property
    def models_kept(self) -> int:
        """How many models stay on disk: the leaders, the baseline's, the default's, and each encoder's best."""
        in_a_race = _MODELS_IN_A_RACE if self.finish.auto else 0
        return self.keep + in_a_race + (0 if self.baseline is False else 1) + len(self.encoder_names)

    def fixed_to(self, config: Config, seed: int) -> "SweepSpec":
        """The sweep file of a single run."""
        settings = config.to_json() | ({"weak_epochs": config.weak_epochs} if self.data.weak else {})  # even 0
        return self.replace(
            space={name: Choice((value,)) for name, value in settings.items()},
            search=SearchSettings(objective=self.search.objective),
            budget=Budget(),
            resources=self.resources.replace(parallel=None),
            finish=FinishSettings(),
            storage=None,
            seed=seed,
        )

    def to_yaml(self) -> str:
        """A sweep file that reads back to this one from any folder."""
        data = self.data.with_files_at({path: path.resolve() for path in self.data.files})
        time, memory = self.budget.time, self.resources.memory
        size, latency = self.finish.max_size, self.finish.max_latency
        limits = {"max_size": size and f"{size / 1e6:.6f}MB", "max_latency": latency and f"{1000 * latency:.6f}ms"}
        format = None if self.finish.format == "torch" else self.finish.format
        content = {
            "task": self.task,
            "data": data.model_dump(mode="json", exclude_defaults=True),
            "space": space_to_json(self.space),
            "search": _given(self.search.model_dump()),
            "budget": _given(self.budget.model_dump() | {"time": time and f"{time:.10g}s"}),
            "resources": _given(self.resources.model_dump() | {"memory": memory and f"{memory / MIB:.15g}MiB"}),
            "finish": _given({"auto": self.finish.auto or None, **limits, "format": format}),
        }
        others = {name: getattr(self, name) for name in SweepSpec.model_fields if name not in content}
        return yaml.safe_dump(_given(content | others), sort_keys=False, allow_unicode=True)


def _given(entries: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in entries.items() if value not in (None, {})}
