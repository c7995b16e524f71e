"""A sweep's outcome as text."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import aspectune
from aspectune.cli.output.headline import print_headline, print_parts
from aspectune.cli.output.table import print_table
from aspectune.result import ByTask
from aspectune.terminal import format_score, show, show_json
from aspectune.units import format_duration, format_latency, format_megabytes, format_size

if TYPE_CHECKING:
    from aspectune.search.results.summary import Best, ConfigScores, FinalModel, OverallWinner
    from aspectune.search.state.attributes import Scores


def print_outcome(best: "Best | ByTask[Best | None]", path: Path, *, as_json: bool) -> None:
    """Print what `best` and the commands that run trials end with, after writing the configs that it names."""
    sweep = aspectune.open(path)
    best = sweep.save_config(best)
    if as_json:
        show_json(best)
    elif isinstance(best, ByTask):
        for folder, of_task in zip(sweep.folders(), best.tasks.values(), strict=True):
            if of_task:
                show(f"== {of_task.task} ==")
                print_headline(folder, of_task)
                show()
        show("== The searches ==")
        _print_best_of_each_task(best.tasks)
    else:
        print_headline(sweep.folders()[0], best)
        if best.task == "opinions":
            show()
            print_parts(best)
        _print_search(best)


def _print_best_of_each_task(tasks: Mapping[str, "Best | None"]) -> None:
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
    show("\nA task's first row is its search's winner or pick. Each task's sweep lies in a folder of its name.")


def _print_search(best: "Best") -> None:
    from aspectune.search.results.verdict import is_of_one_race, verdict_on_search

    show("\n== The search ==")
    final = best.described_final
    if final and final.tried:
        _print_race(final, best.objective)
    if final and is_of_one_race(best):
        return
    if final and final.tried:
        show()
    _print_trials(best)
    if best.confirmed:
        show()
        _print_confirmed(best)
    show()
    if passed_over := _passed_over(best):
        top_score = format_score(passed_over.dev[best.objective])
        show(f"The pick has {_cost(best)}.")
        show(f"The winner, trial {passed_over.trial}, scored {top_score} with {_cost(passed_over)}.")
    else:
        show("\n".join(verdict_on_search(best)))
    if best.instead_of and best.delivered_model != best.model:
        show(f"The folder still stands for {best.delivered_model}.")


def _passed_over(best: "Best") -> "OverallWinner | None":
    return best.instead_of if best.instead_of and best.instead_of.trial != best.trial else None


def _print_race(final: "FinalModel", objective: str) -> None:
    rows = []
    for tried in final.tried:
        against_kept = "kept" if tried.kept else "" if tried.behind is None else f"{-tried.behind:+z.4f}"
        name = f"{tried.name} (the default)" if tried.is_default else tried.name
        rows.append([name, str(tried.texts or ""), format_score(tried.score), against_kept])
    print_table(["tried on held-out folds", "texts", objective, "on the same texts"], rows)


def _print_trials(best: "Best") -> None:
    other_encoders = list(best.encoders.items())[1:]
    titled: list[tuple[str, ConfigScores | Scores | None]] = [
        (f"{'pick' if _passed_over(best) else 'winner'} (trial {best.trial}, epoch {best.epoch})", best),
        ("first config of your space" if best.has_own_space else "default config (one `train`)", best.default),
        *((f"best of {encoder} (trial {scores.trial})", scores) for encoder, scores in other_encoders),
        ("baseline (the paper's recipe)", best.baseline),
        ("always the commonest label", best.commonest),
    ]
    rows = [[title, *_cells(scores, best.objective, best.test)] for title, scores in titled if scores]
    print_table([f"{best.task}: {best.objective}", "dev", *best.test], rows)


def _cells(scores: "ConfigScores | Scores", objective: str, tests: Iterable[str]) -> list[str]:
    columns = [scores.dev, *(scores.test.get(name, {}) for name in tests)]
    return [format_score(metrics.get(objective)) for metrics in columns]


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
    training = f"{format_duration(trial.seconds)} and {format_size(trial.peak_memory)} in training"
    if trial.size is None or trial.latency is None:
        return training
    return f"{format_megabytes(trial.size)}, {format_latency(trial.latency)} a text, and {training}"
