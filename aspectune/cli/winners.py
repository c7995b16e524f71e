"""A sweep's outcome as text."""

import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from aspectune.cli.display import print_table, score, settings
from aspectune.cli.terminal import show
from aspectune.units import format_duration, format_size


def _cells(result: Mapping[str, Any], objective: str, tests: Iterable[str]) -> list[str]:
    return [score(metrics.get(objective)) for metrics in (result["dev"], *(result["test"].get(n, {}) for n in tests))]


def print_suite(tasks: Mapping[str, Any]) -> None:
    """Each encoder's best on each task."""
    found = [best for best in tasks.values() if best]
    tests = list(dict.fromkeys(name for best in found for name in best["test"]))
    objective = found[0]["objective"] if found else "score"
    rows = []
    for task, best in tasks.items():
        encoders = best["encoders"].items() if best else ()
        rows += [[task, name, str(result["trial"]), *_cells(result, objective, tests)] for name, result in encoders]
        rows += [] if best else [[task, "(no finished trial)", *["-"] * (2 + len(tests))]]
    print_table(["task", "encoder", "trial", f"dev {objective}", *tests], rows)
    show("\nA task's first row is its winner, chosen on dev. Each task's sweep lies in a folder of its name.")


def print_best(best: dict[str, Any]) -> None:
    from aspectune.search.verdict import in_words

    top, objective = best.get("instead_of"), best["objective"]
    is_other = top is not None and top["trial"] != best["trial"]
    results = [
        (f"{'pick' if is_other else 'winner'} (trial {best['trial']}, epoch {best['epoch']})", best),
        *((f"best of {name} (trial {b['trial']})", b) for name, b in list(best["encoders"].items())[1:]),
        ("baseline (the paper's recipe)", best["baseline"]),
        ("always the commonest label", best["commonest"]),
    ]
    rows = [[title, *_cells(result, objective, best["test"])] for title, result in results if result]
    print_table([f"{best['task']}: {objective}", "dev", *best["test"]], rows)
    if best["confirmed"]:
        show()
        rows = [
            [
                f"trial {row['trial']}",
                *(score(row[key]) for key in ("mean", "spread", "search")),
                " ".join(map(score, row["scores"])),
            ]
            for row in best["confirmed"]
        ]
        print_table(["on fresh seeds", "mean", "spread", "in the search", "each seed"], rows)
    show()
    if top and is_other:
        top_score = score(top["dev"][objective])
        show(f"It took {_cost(best)}. The winner, trial {top['trial']}, scored {top_score} in {_cost(top)}.")
    else:
        show("\n".join(in_words(best)))
    show(f"Settings: {settings(best['params'])}")
    show(f"Model: {best['model'] or 'not kept; `aspectune train` makes it from the config'}")


def _cost(result: Mapping[str, Any]) -> str:
    return f"{format_duration(result['seconds'])} and {format_size(result['peak_memory'])}"


def print_next_steps(out: Path, best: Mapping[str, Any]) -> None:
    folder = shlex.quote(str(out))
    aspect = " --aspect food" if best["task"] == "pair-polarity" else ""
    steps = [
        *([] if best["confirmed"] else [[f"  aspectune confirm {folder}", "# rerun the finalists on fresh seeds"]]),
        [f"  aspectune report {folder}", "# charts and errors on one page"],
        [f"  aspectune ui {folder}", "# compare the trials in MLflow"],
        [f"  aspectune export {folder}", "# the winner in a folder of its own"],
        [f"  echo 'Some review' | aspectune predict {folder}{aspect}", "# use the winner"],
    ]
    show()
    print_table(["Next:", ""], steps)
