"""The lines on one model, as text."""

import shlex
from typing import TYPE_CHECKING

from aspectune.cli.output.table import print_table
from aspectune.terminal import format_score
from aspectune.units import format_megabytes

if TYPE_CHECKING:
    from aspectune.search.results.summary import Best
    from aspectune.search.state.folder import SweepFolder

_WORTH_CLEANING = 100e6  # bytes


def print_headline(folder: "SweepFolder", best: "Best") -> None:
    from aspectune.search.results.headline import Line, headline, shown_path

    lines, config = headline(folder, best), best.described.config
    where = next(line for line in lines if line.topic == "Where")
    if config:
        where.sentences.append(f"Its config, which `aspectune train` accepts: {shown_path(config)}")
    if not best.instead_of:
        lines.insert(lines.index(where) + 1, Line("Folder", _disk_use(folder, best)))
    rows = [[line.topic if not number else "", text] for line in lines for number, text in enumerate(line.sentences)]
    print_table(rows[0], rows[1:])


def _disk_use(folder: "SweepFolder", best: "Best") -> list[str]:
    from aspectune.search.results.disk import disk_use
    from aspectune.search.results.headline import shown_path

    use = disk_use(folder, best)
    model, others, records = map(format_megabytes, (use.model, use.other_models, use.records))
    sentences = [f"It holds {model} of this model, {others} of other models, and {records} of texts and records."]
    if best.final and use.other_models > _WORTH_CLEANING:
        command = f"aspectune clean {shlex.quote(str(shown_path(folder.path)))}"
        sentences.append(f"`{command}` deletes the others. The sweep cannot go on afterwards.")
    return sentences


def print_parts(best: "Best") -> None:
    """The scores of the parts of an opinion."""
    from aspectune.tasks.opinions.scorer import SCORES_OF_PARTS

    columns = {"held out" if best.described_final else "dev": best.held_out, **best.described.test}
    rows = [
        [f"{title} ({name})", *(format_score(scores.get(name)) for scores in columns.values())]
        for name, title in SCORES_OF_PARTS.items()
        if name in best.held_out
    ]
    print_table(["its parts", *columns], rows)
