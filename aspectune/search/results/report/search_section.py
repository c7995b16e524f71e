"""What the report shows of the search."""

from collections.abc import Sequence
from dataclasses import dataclass

from aspectune.inference.measuring import SizeAndLatency
from aspectune.search.results.report import charts
from aspectune.search.results.report.importance import stable_importances
from aspectune.search.results.roles import role_words
from aspectune.search.results.summary import Best
from aspectune.search.results.verdict import has_failed_to_learn, is_of_one_race, verdict_on_search
from aspectune.search.state.costs import Costs, cost_of
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.ranking import RankedConfig, leaderboard, ranking_of
from aspectune.search.state.trial import Trial


@dataclass(frozen=True)
class Row:
    """Of the leaderboard."""

    entry: RankedConfig
    role: str
    cost: SizeAndLatency | None


@dataclass(frozen=True)
class ShapeCell:
    """The trials of one batch size and length."""

    score: float | None  # the best
    memory: int  # the highest peak
    trials: int
    too_big: bool


@dataclass(frozen=True, kw_only=True)
class SearchSection:
    is_race: bool
    verdict: list[str]
    rows: list[Row]
    failures: list[Trial]  # to learn, which the charts leave out
    varied: list[str]  # the settings
    charts: dict[str, str]  # by title
    shapes: dict[tuple[int, int], ShapeCell]  # by batch size and length


def search_section(folder: SweepFolder, best: Best, trials: Sequence[Trial], costs: Costs) -> SearchSection:
    ranked = leaderboard(trials)
    scored = [entry.trial for entry in ranked]
    unscored = [trial for trial in trials if trial.kind == "search" and trial not in scored]
    searched = [trial for trial in (*scored, *unscored) if not trial.baseline]
    failures = [trial for trial in scored if trial.state == "complete" and has_failed_to_learn(trial.score or 0, best)]
    charted = charts.Charts(
        [one for one in scored if one not in failures], ranking_of(trials)[0], folder.default_config
    )
    images = _images(charted, costs)
    if importances := stable_importances(folder.spaces, [trial for trial in scored if not trial.baseline]):
        images["Parameter importance"] = charts.importance(importances)

    def row(entry: RankedConfig) -> Row:
        words = (word for word in role_words(entry.trial, folder.default_config, best) if word != entry.trial.state)
        return Row(entry, ", ".join(words).replace("-", " "), cost_of(entry.trial.config, costs))

    return SearchSection(
        is_race=is_of_one_race(best),
        verdict=verdict_on_search(best),
        rows=list(map(row, [*ranked, *map(RankedConfig, unscored)])),
        failures=failures,
        varied=[name for name in best.params.to_json() if len({getattr(one.config, name) for one in searched}) > 1],
        charts=images,
        shapes=_shape_cells(searched),
    )


def _images(charted: charts.Charts, costs: Costs) -> dict[str, str]:
    """A cost that is the same for all has no chart."""
    measured = {trial.number: cost for trial in charted.trials if (cost := cost_of(trial.config, costs))}
    trade_offs = {
        "size": ("MB", {number: cost.size / 1e6 for number, cost in measured.items()}),
        "latency": ("ms for one text", {number: 1000 * cost.latency for number, cost in measured.items()}),
        "training time": ("seconds", {trial.number: trial.seconds for trial in charted.trials}),
    }
    images = {
        f"Score against {name}": charted.trade_off(unit, by_trial)
        for name, (unit, by_trial) in trade_offs.items()
        if len(set(by_trial.values())) > 1
    }
    images["Learning curves"] = charted.curves()
    if len(charted.trials) > 1:
        images["Best score against time"] = charted.progress()
    return images


def _shape_cells(trials: Sequence[Trial]) -> dict[tuple[int, int], ShapeCell]:
    by_shape: dict[tuple[int, int], list[Trial]] = {}
    for trial in trials:
        by_shape.setdefault((trial.config.batch_size, trial.config.max_length), []).append(trial)
    return {
        shape: ShapeCell(
            score=max((trial.score for trial in of_shape if trial.score is not None), default=None),
            memory=max(trial.peak_memory for trial in of_shape),
            trials=len(of_shape),
            too_big=all(trial.too_big for trial in of_shape),
        )
        for shape, of_shape in by_shape.items()
    }
