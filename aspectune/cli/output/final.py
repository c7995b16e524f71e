"""The final model as text."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from aspectune.cli.output.table import print_table
from aspectune.terminal import format_score, show

if TYPE_CHECKING:
    from aspectune.search.results.summary import Best
    from aspectune.search.state.final import TriedCandidate


def print_final(best: "Best") -> None:
    from aspectune.search.results.verdict import verdict_on_final

    assert best.final is not None
    if len(best.final.tried) > 1:
        rows = [
            [tried.name, str(tried.texts or ""), format_score(tried.score), "kept" if tried.kept else _behind(tried)]
            for tried in best.final.tried
        ]
        print_table(["tried on held-out folds", "texts", best.objective, "on the same texts"], rows)
        show()
    if best.task == "opinions":
        _print_held_out_parts(best)
    show("\n".join([*best.warnings, *verdict_on_final(best)]))
    show(f"Final model: {best.final.model}")


def _print_held_out_parts(best: "Best") -> None:
    from aspectune.tasks.opinions.scorer import SCORES_OF_PARTS

    assert best.final is not None
    columns = {"held out": best.final.held_out, **best.final.test}
    rows = [
        [f"{title} ({name})", *(format_score(scores.get(name)) for scores in columns.values())]
        for name, title in SCORES_OF_PARTS.items()
        if name in best.final.held_out
    ]
    print_table(["the final model's parts", *columns], rows)
    show()


def _behind(tried: "TriedCandidate") -> str:
    return "" if tried.behind is None else f"{-tried.behind:+z.4f}"


def print_next_steps(best: "Best", path: Path) -> None:
    folder = shlex.quote(str(path))
    aspect = " --aspect food" if best.task == "pair-polarity" else ""
    model = "the final model" if best.final else "the winner"
    steps = [
        [f"  echo 'Some review' | aspectune predict {folder}{aspect}", f"# use {model}"],
        [f"  aspectune export {folder}", f"# {model} in a folder of its own"],
        [f"  aspectune report {folder}", "# charts and errors on one page"],
        [f"  aspectune ui {folder}", "# compare the trials in MLflow"],
    ]
    if not best.final:
        if not best.confirmed:
            steps.insert(0, [f"  aspectune confirm {folder}", "# rerun the finalists on fresh seeds"])
        steps.insert(0, [f"  aspectune finish {folder}", "# a better model from these runs, and the score to expect"])
    show()
    print_table(["Next:", ""], steps)
