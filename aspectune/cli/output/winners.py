"""A sweep's outcome as text."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from aspectune.cli.output.final import print_final, print_next_steps
from aspectune.cli.output.table import format_config, print_table
from aspectune.result import ByTask
from aspectune.terminal import format_score, show, show_json
from aspectune.units import format_duration, format_size

if TYPE_CHECKING:
    from aspectune.search.results.summary import Best, ConfigScores, OverallWinner
    from aspectune.search.state.attributes import Scores


def print_outcome(best: "Best | ByTask[Best | None]", folder: Path, *, as_json: bool) -> None:
    """Print what a command that ran trials ends with."""
    if as_json:
        show_json(best)
    elif isinstance(best, ByTask):
        print_best_of_each_task(best.tasks)
    elif best.final:
        print_final(best)
        print_next_steps(best, folder)
    else:
        print_best(best)
        print_next_steps(best, folder)


def print_best_of_each_task(tasks: Mapping[str, "Best | None"]) -> None:
    """Print each encoder's best on each task."""
    winners = [best for best in tasks.values() if best]
    tests = list(dict.fromkeys(name for best in winners for name in best.test))
    objective = winners[0].objective if winners else "score"
    rows = []
    for task, best in tasks.items():
        if best is None:
            rows.append([task, "(no finished trial)", "-", "-", *("-" for _ in tests)])
            continue
        for encoder, scores in best.encoders.items():
            rows.append([task, encoder, str(scores.trial), *_cells(scores, objective, tests)])
    print_table(["task", "encoder", "trial", f"dev {objective}", *tests], rows)
    show("\nA task's first row is its winner, chosen on dev. Each task's sweep lies in a folder of its name.")


def print_best(best: "Best") -> None:
    from aspectune.search.results.verdict import is_of_one_race, verdict_on_search

    if best.final:
        print_final(best)
        if is_of_one_race(best) and not best.instead_of:
            show(f"Settings: {format_config(best.final.params)}")
            return
        show("\nThe search before it:")
    passed_over = best.instead_of if best.instead_of and best.instead_of.trial != best.trial else None
    other_encoders = list(best.encoders.items())[1:]
    titled: list[tuple[str, ConfigScores | Scores | None]] = [
        (f"{'pick' if passed_over else 'winner'} (trial {best.trial}, epoch {best.epoch})", best),
        ("first config of your space" if best.has_own_space else "default config (one `train`)", best.default),
        *((f"best of {encoder} (trial {scores.trial})", scores) for encoder, scores in other_encoders),
        ("baseline (the paper's recipe)", best.baseline),
        ("always the commonest label", best.commonest),
    ]
    rows = [[title, *_cells(scores, best.objective, best.test)] for title, scores in titled if scores]
    print_table([f"{best.task}: {best.objective}", "dev", *best.test], rows)
    if best.task == "opinions":
        show()
        _print_scores_of_parts(best)
    if best.confirmed:
        show()
        _print_confirmed(best)
    show()
    if passed_over:
        top_score = format_score(passed_over.dev[best.objective])
        show(
            f"It took {_cost(best)}. The winner, trial {passed_over.trial}, scored {top_score} in {_cost(passed_over)}."
        )
    else:
        show("\n".join([*([] if best.final else best.warnings), *verdict_on_search(best)]))
    show(f"Settings: {format_config(best.params)}")
    show(f"Model: {best.model or 'not kept; `aspectune train` makes it from the config'}")


def _cells(scores: "ConfigScores | Scores", objective: str, tests: Iterable[str]) -> list[str]:
    columns = [scores.dev, *(scores.test.get(name, {}) for name in tests)]
    return [format_score(metrics.get(objective)) for metrics in columns]


def _print_scores_of_parts(best: "Best") -> None:
    from aspectune.tasks.opinions.scorer import SCORES_OF_PARTS

    rows = [
        [f"{title} ({name})", *_cells(best, name, best.test)]
        for name, title in SCORES_OF_PARTS.items()
        if name in best.dev
    ]
    print_table(["its parts", "dev", *best.test], rows)


def _print_confirmed(best: "Best") -> None:
    rows = [
        [
            f"trial {config.trial}",
            *map(format_score, (config.mean, config.spread, config.search)),
            " ".join(map(format_score, config.scores)),
        ]
        for config in best.confirmed
    ]
    print_table(["on fresh seeds", "mean", "spread", "in the search", "each seed"], rows)


def _cost(trial: "Best | OverallWinner") -> str:
    return f"{format_duration(trial.seconds)} and {format_size(trial.peak_memory)}"
