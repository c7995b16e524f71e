"""What `auto` or `finish` has planned and made. The study stores these fields, so their keys must stay."""

from dataclasses import dataclass, field

from aspectune.data.split import DEV_FOLD
from aspectune.inference.measuring import SizeAndLatency
from aspectune.models.config import Config
from aspectune.result import Result
from aspectune.spaces.spec import ModelFormat
from aspectune.tasks.metrics import Metrics


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A way to make a model. It is tried on folds, and the best is repeated on all labelled texts."""

    name: str  # in words
    config: Config
    weak_file: str | None = None  # where its weak labels are those that `finish` was given
    weak_texts: int | None = None  # how many, unless they are those that the sweep began with
    teacher_bias: float = 0.0  # what is taken off its scores, as the teacher has seen some held-out texts
    teacher: int | None = None  # the index in the plan of the candidate whose runs write its weak labels
    is_allowed: bool = True  # False for a teacher beyond the limits on size and latency
    is_favoured: bool = False  # whether it wins where the folds can hardly tell
    is_larger: bool = False  # than the quickest encoder, which it usually beats

    @classmethod
    def of(cls, config: Config) -> "Candidate":
        """One that learns from the same data as a trial of the search."""
        return cls(name=config.model, config=config)

    @property
    def kind(self) -> tuple[str, bool, str | None, int | None]:
        """What it knows before it meets the user's labels. Candidates of one kind differ by little."""
        return self.config.model, bool(self.config.weak_epochs), self.weak_file, self.teacher

    @property
    def has_no_new_labels(self) -> bool:
        """Whether it learns from the same data as a trial of the search with its config."""
        return self.weak_file is None and self.teacher is None


@dataclass(frozen=True, kw_only=True)
class FinishPlan:
    basis: str  # a hash of what it follows from; another basis needs another plan
    seconds: float | None  # the time that it was made for
    shares_budget: bool = field(
        metadata={"alias": "is_autos"}
    )  # whether that is the sweep's time, and not that of one `finish`
    candidates: list[Candidate] = field(metadata={"alias": "approaches"})
    begins_on_dev: bool = False  # whether dev is the first fold, as in `auto`
    fold_count: int  # how many of train's folds are run, at most
    more_texts: str = field(metadata={"alias": "lessons"})  # a hash of the unlabelled ones, and of any weak file
    after_trial: int  # the last one from before it was made

    @property
    def folds(self) -> list[int]:
        """In the order in which every candidate gets them."""
        return [*([DEV_FOLD] if self.begins_on_dev else []), *range(self.fold_count)]

    def weak_text_count(self, config: Config, weak_file: str | None) -> int | None:
        """Of a run with this config and file. None for the weak labels that the sweep began with."""
        alike = [candidate for candidate in self.candidates if weak_file and candidate.config == config]
        given = [candidate for candidate in alike if candidate.weak_file == weak_file]
        taught = [candidate for candidate in alike if candidate.teacher is not None]
        return next((candidate.weak_texts for candidate in (*given, *taught)), None)


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate(Result):
    """The score to expect on new text of the same kind, with a 95% interval."""

    score: float
    low: float
    high: float
    method: str


@dataclass(frozen=True, eq=False, kw_only=True)
class TriedCandidate(Result):
    name: str
    score: float  # on the held-out texts that it has answered
    texts: int | None = None  # how many those are; None in format 3, where all have answered the same
    behind: float | None = None  # the kept candidate, on the texts that both have answered
    behind_interval: tuple[float, float] | None = None  # 95%; only for the default config, and an F1
    kept: bool
    is_default: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class FinalFacts(Result):
    made_by: list[str]
    estimate: Estimate
    held_out: Metrics  # all scores on the texts behind the estimate
    tried: list[TriedCandidate]
    params: Config
    runs: list[int]  # the trials whose weights it holds
    size: int
    latency: float  # seconds for one text
    winner: int  # the search's, when it was made
    warnings: list[str]
    format: ModelFormat = "torch"  # that `size` and `latency` are of
    has_raced: bool = False  # whether the search's trials were the race's first fold
    more_time: str | None = None  # what it would bring, in words


@dataclass(frozen=True, kw_only=True)
class StoredFinal:
    number: int  # from 1; a sweep can be finished again
    plan: FinishPlan  # the last that was carried out
    made_with: FinishPlan  # an earlier one, if later ones made nothing better
    candidate: Candidate | None = field(metadata={"alias": "approach"})  # None for a model of the search
    facts: FinalFacts
    held_out_runs: list[int] | None = None  # the trials whose outputs give the estimate; None in format 3
    is_refitted: bool = True  # False where a run on a fold stands in

    @property
    def fold_count(self) -> int:
        return self.made_with.fold_count if self.held_out_runs is None else len(self.held_out_runs)


@dataclass(frozen=True, kw_only=True)
class MeasuredLimits:
    """Timings vary, so the encoders are measured only once against the same limits."""

    max_size: int | None
    max_latency: float | None
    allowed: list[str]  # the encoders within them
    format: ModelFormat = "torch"
    taken: dict[str, SizeAndLatency] = field(default_factory=dict)  # by encoder, if there is a limit
