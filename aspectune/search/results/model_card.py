"""The README of an exported model, in Markdown."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from aspectune.search.results.summary import Best
from aspectune.search.results.verdict import verdict_on_final, verdict_on_search
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.tasks.metrics import PER_LABEL, overall_scores

_MARKUP = re.compile(r"[^\w .,:/#-]|(?<![^\W_])_|_(?![^\W_])")  # any other sign, and an underscore at a word's edge
_LABEL_COLUMNS = ("f1", "precision", "recall", "support")


def model_card(folder: SweepFolder, best: Best) -> str:
    with open_study(folder) as study:
        trial_count = len([trial for trial in study.trials() if trial.is_in_budget])
    final = best.final
    config, own = (final.params, final.held_out) if final else (best.params, best.dev)
    own_name = "held out" if final else "dev"
    encoder = Path(config.model).name if Path(config.model).is_absolute() else config.model
    settings = config.to_json() | {"model": encoder} | ({} if final else {"seed": best.seed})
    score_names = list(overall_scores(own))
    data_sets = [(own_name, own), *(final or best).test.items()]
    if best.default:
        data_sets += [(f"{name}, one default fine-tune", scores) for name, scores in best.default.test.items()]
    origin = f"It is epoch {best.epoch} of trial {best.trial}, the best of {trial_count} by `{best.objective}` on dev."
    if final:
        origin = f"It was made after a search of {trial_count} trials."
    aspects = ', aspects=["food"]' if best.task == "pair-polarity" else ""
    sections = [
        f"# {_escaped(folder.manifest.name)}",
        f"{_escaped(encoder)}, fine-tuned with Aspectune for the task `{best.task}`. {origin}",
        f'```python\nimport aspectune\n\naspectune.load("this/folder").predict(["Some review."]{aspects})\n```',
        "## Scores",
        _table(
            ["", *score_names],
            [[title, *(scores.get(name, "-") for name in score_names)] for title, scores in data_sets],
        ),
        verdict_in_markdown(best),
        _table(
            ["label, held out" if final else "label, on dev", *_LABEL_COLUMNS],
            [[label, *(row[name] for name in _LABEL_COLUMNS)] for label, row in own[PER_LABEL].items()],
        ),
        "## Training",
        _table(["setting", "value"], [[name, json.dumps(value).strip('"')] for name, value in settings.items()]),
        _table(
            ["file", "documents", "SHA-256"],
            [[Path(file.path).name, file.documents, file.sha256] for file in folder.manifest.data],
        ),
        ", ".join(f"{name} {version}" for name, version in folder.manifest.versions.items()),
        "## Limits",
        "The scores hold for text like the data above. The terms of that data and of the encoder apply to this model.",
    ]
    return "\n\n".join(sections) + "\n"


def verdict_in_markdown(best: Best) -> str:
    """On the model that the sweep stands for. Warnings and the final model's sentences may hold users' names."""
    with_names = map(_escaped, [*best.warnings, *verdict_on_final(best)])
    return " ".join([*with_names, *([] if best.final else verdict_on_search(best))])


def _escaped(value: object) -> str:
    """A user's name or label, which Markdown must show and not obey."""
    return _MARKUP.sub(lambda sign: f"&#{ord(sign[0])};", str(value))


def _table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        texts = (f"{cell:.4f}" if isinstance(cell, float) else _escaped(cell) for cell in cells)
        return f"| {' | '.join(texts)} |"

    return "\n".join(map(line, [header, ["---"] * len(header), *rows]))
