"""One HTML page about a sweep. It has no script and loads nothing, so it opens anywhere."""

import re
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from aspectune.errors import InputError
from aspectune.files import write_text
from aspectune.search.results.headline import default_name, headline
from aspectune.search.results.report.marking import gold_and_predicted
from aspectune.search.results.report.search_section import search_section
from aspectune.search.results.roles import short_encoder_name
from aspectune.search.results.summary import require_best
from aspectune.search.state import attributes
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.search.state.layout import is_report
from aspectune.search.state.ranking import ranking_of
from aspectune.tasks.opinions.scorer import SCORES_OF_PARTS
from aspectune.units import format_duration, format_latency, format_megabytes, format_size

_AFTER_A_JOINT = re.compile(r"(?<=[#:_/])")  # where a label may wrap


def write_report(folder: SweepFolder, out: Path | None = None) -> Path:
    """Write the page. It replaces an earlier report, and no other file."""
    page, out = _page(folder, with_quotes=True), out or folder.report_file
    is_other_file = out.exists() and not is_report(out)
    if is_other_file or not out.parent.is_dir():
        raise InputError(f"--out {out}: name a new file, or an earlier report, in a folder that exists.")
    write_text(out, page)
    return out


def report_without_quotes(folder: SweepFolder) -> str:
    """The page that may leave the user's own folders."""
    return _page(folder, with_quotes=False)


def _page(folder: SweepFolder, *, with_quotes: bool) -> str:
    best = require_best(folder)
    with open_study(folder) as study:
        trials, costs = study.trials(), study.read(attributes.COSTS) or {}
        final = study.read(attributes.FINAL)
        of_final = study.read(attributes.mistakes(folder.models.final(final.number))) if final else None
        of_winner = study.read(attributes.mistakes(folder.models.of(ranking_of(trials)[0].model_trial)))
    mistakes = of_winner if of_final is None else of_final  # format 3 has kept only the winner's
    parts = {name: title for name, title in SCORES_OF_PARTS.items() if name in best.held_out}
    page = _templates().get_template("page.html")
    return page.render(
        name=folder.manifest.name,
        best=dict(best),
        model=dict(best.described),
        objective=best.objective,
        headline=headline(folder, best),
        held_out=best.held_out,
        parts=parts if best.task == "opinions" else {},
        default_name=default_name(best).removeprefix("the "),
        search=search_section(folder, best, trials, costs),
        with_quotes=with_quotes,
        errors=mistakes and [(mistake, gold_and_predicted(mistake)) for mistake in mistakes],
        has_own_errors=final is None or of_final is not None,
    )


def _templates() -> Environment:
    templates = Environment(loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {
        "duration": format_duration,
        "encoder": short_encoder_name,
        "latency": format_latency,
        "megabytes": format_megabytes,
        "pieces": _AFTER_A_JOINT.split,
        "score": _score,
        "setting": _setting,
        "size": format_size,
    }
    return templates


def _setting(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "–" if value is None else str(value)


def _score(value: float | None) -> str:
    return "–" if value is None else f"{value:.4f}"
