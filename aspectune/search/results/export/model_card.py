"""The README of an exported model."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from aspectune.inference.measuring import SizeAndLatency
from aspectune.inference.metadata import DomainRecord, ModelMetadata
from aspectune.inference.onnx.conversion import Conversion
from aspectune.search.results.headline import SIZE_TOPIC, Line, model_lines
from aspectune.search.results.markdown import bullet, bullets, escaped, table
from aspectune.search.results.summary import Best
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.integrity import open_study
from aspectune.tasks.metrics import PER_LABEL, Metrics, overall_scores
from aspectune.terminal import format_score

CARD_FILE = "README.md"
_SCORES_HEADING, _ONNX_HEADING = "## Scores", "## The ONNX form"
_LABEL_COLUMNS = ("f1", "precision", "recall", "support")
_OPTIMISTIC = "The epoch was chosen on dev, so the dev scores are optimistic."
_OF_A_REFIT = "The model has learnt the dev texts too. These are the scores of a run like it that had not."
_OF_A_START = "It is a start, and has no categories of its own. Train on from it, or add `categories=[...]` above."
_NO_SCORE = "It has learnt only weak labels, so it has no score."
_LIMITS = (
    "## Limits\n\nThe scores hold for text like the training data. "
    "The terms of that data and of the encoder apply to this model."
)


def sweep_model_card(folder: SweepFolder, best: Best, metadata: ModelMetadata) -> str:
    with open_study(folder) as study:
        trial_count = len([trial for trial in study.trials() if trial.is_in_budget])
    final, has_won = best.final, bool(best.comparisons)
    main_name, main_scores = ("held out", final.held_out) if final else ("dev", best.dev)
    settings = final.params.to_json() if final else best.params.to_json() | {"seed": best.seed}
    data_sets = [(main_name, main_scores), *(final or best).test.items()]
    if final:
        origin = f"It was made after a search of {trial_count} trials."
    else:
        rank = f"the best of {trial_count}" if has_won else f"one of {trial_count}, and not the best"
        origin = f"It is epoch {best.epoch} of trial {best.trial}, {rank} by `{best.objective}` on dev."
    files = [[Path(file.path).name, file.documents, file.sha256] for file in folder.manifest.data]
    return _page(
        _opening(folder.manifest.name, best.task, settings, origin),
        bullets(model_lines(best)),
        _scores(data_sets),
        _scores_of_labels(main_name, main_scores),
        _training(settings),
        table(["file", "documents", "SHA-256"], files),
        ", ".join(f"{name} {version}" for name, version in folder.manifest.versions.items()),
        _sources(metadata.sources),
        _weak_labels(metadata.weak_texts),
        _LIMITS,
    )


def saved_model_card(name: str, metadata: ModelMetadata) -> str:
    return _page(
        _opening(name, metadata.task, metadata.params, f"It is epoch {metadata.epoch} of its run."),
        *(_dev_sections(metadata) if metadata.dev else [_OF_A_START if metadata.schema.is_of_start else _NO_SCORE]),
        _training(metadata.params | {"seed": metadata.seed}),
        _sources(metadata.sources),
        _weak_labels(metadata.weak_texts),
        _LIMITS,
    )


def _dev_sections(metadata: ModelMetadata) -> list[str]:
    caveat = _OF_A_REFIT if metadata.is_refit else _OPTIMISTIC
    return [_scores([("dev", metadata.dev)]), caveat, _scores_of_labels("dev", metadata.dev)]


def _sources(sources: Sequence[DomainRecord]) -> str:
    if not sources:
        return ""
    rows = [[source.name, source.texts, source.terms or "not recorded"] for source in sources]
    return "## What its start has learnt\n\n" + table(["domain", "texts", "terms"], rows)


def _weak_labels(text_counts: Mapping[str, int]) -> str:
    if not text_counts:
        return ""
    return "## Model-labelled texts that it has learnt\n\n" + table(
        ["labelled by", "texts"], list(map(list, text_counts.items()))
    )


def chain_card(tasks: Sequence[str], *, with_light_install: bool) -> str:
    stages = (f"{number}. [{escaped(task)}](stage-{number}/{CARD_FILE})" for number, task in enumerate(tasks, 1))
    return _page(
        "# A chain of models",
        "These models label a text in turn. Each one's card has its scores.",
        "\n".join(stages),
        _example(tasks[0]),
        light_install() if with_light_install else "",
    )


def with_size(card: str, sentence: str) -> str:
    """The card with another line on the model's size, for a form other than the one that it was measured in."""
    start = re.escape(bullet(Line(SIZE_TOPIC, [])))
    return re.sub(rf"^{start}.*", bullet(Line(SIZE_TOPIC, [sentence])), card, flags=re.MULTILINE)


def onnx_section(conversion: Conversion) -> str:
    rows = [
        ["the original", format_score(conversion.original_f1), conversion.texts],
        *(
            [f"ONNX, {attempt.precision}", format_score(attempt.f1), attempt.same_answers]
            for attempt in conversion.attempts
        ),
    ]
    sentences = conversion_in_words(conversion)
    sentences.append("The scores further up are the original's.")
    return "\n\n".join([_ONNX_HEADING, " ".join(sentences), table(["", "dev f1", "same answers"], rows)])


def conversion_in_words(conversion: Conversion) -> list[str]:
    kept, first = conversion.attempts[-1], conversion.attempts[0]
    sentences = [
        f"The ONNX model is in {kept.precision}, and takes {SizeAndLatency(conversion.size, conversion.latency)}."
    ]
    if conversion.has_learnt_texts:
        sentences.append(
            f"It labels {kept.same_answers} of the {conversion.texts} dev texts just as the original does. "
            "The model has learnt those, so they give no score. For one, export it with --dev and a file of new texts."
        )
        fault = "changed too many answers"
    elif conversion.original_f1 is None or first.f1 is None:
        sentences.append(
            f"It had no dev set, so its score was not compared. It labels {kept.same_answers} of {conversion.texts} "
            "English sample texts just as the original does. For a score, export it with --dev FILE."
        )
        fault = "moved the probabilities too far"
    else:
        sentences.append(
            f"On the {conversion.texts} dev texts its f1 is {kept.f1:.4f}, against the original's "
            f"{conversion.original_f1:.4f}, and it labels {kept.same_answers} of them just the same."
        )
        fault = f"lost {100 * (conversion.original_f1 - first.f1):.1f} points"
    if kept is not first:
        sentences.append(f"It keeps more precision because {first.precision} {fault}.")
    return sentences


def summary_of_card(card: str) -> str:
    """A card's sentences on the model and its scores, without the tables, for which MLflow's pages are too narrow."""
    paragraphs = card.split("\n\n")
    kept = paragraphs[1:2]
    if headline := next((text for text in paragraphs if text.startswith(bullet(Line("Score", [])))), None):
        kept.append(headline)
    elif _SCORES_HEADING in paragraphs:
        scores, caveat = paragraphs[paragraphs.index(_SCORES_HEADING) + 1 :][:2]
        header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in scores.splitlines())
        kept += ["\n".join(f"- {row[1]}: {header[2]} {row[2]}" for row in rows), caveat]
    if _ONNX_HEADING in paragraphs:
        kept.append(paragraphs[paragraphs.index(_ONNX_HEADING) + 1])
    return "\n\n".join(kept)


def light_install() -> str:
    return (
        "## Running it without torch\n\nThe export holds a wheel, which installs only what prediction needs.\n\n"
        '```sh\npip install this/folder/*.whl\necho "Some review." | aspectune predict this/folder\n```'
    )


def _page(*sections: str) -> str:
    return "\n\n".join(filter(None, sections)) + "\n"


def _encoder(settings: Mapping[str, Any]) -> str:
    """Its name, without the path to a user's folder."""
    name = str(settings["model"])
    return Path(name).name if Path(name).is_absolute() else name


def _opening(name: str, task: str, settings: Mapping[str, Any], origin: str) -> str:
    summary = f"{escaped(_encoder(settings))}, fine-tuned with Aspectune for the task `{task}`. {origin}"
    return f"# {escaped(name)}\n\n{summary}\n\n{_example(task)}"


def _example(task: str) -> str:
    aspects = ', aspects=["food"]' if task == "pair-polarity" else ""
    return f'```python\nimport aspectune\n\naspectune.load("this/folder").predict(["Some review."]{aspects})\n```'


def _scores(data_sets: Sequence[tuple[str, Metrics]]) -> str:
    names = list(overall_scores(data_sets[0][1]))
    rows = [[title, *(scores.get(name, "-") for name in names)] for title, scores in data_sets]
    return f"{_SCORES_HEADING}\n\n" + table(["", *names], rows)


def _scores_of_labels(data_name: str, metrics: Metrics) -> str:
    rows = [[label, *(row[name] for name in _LABEL_COLUMNS)] for label, row in metrics[PER_LABEL].items()]
    return table([f"label, {data_name}", *_LABEL_COLUMNS], rows)


def _training(settings: Mapping[str, Any]) -> str:
    shown = {**settings, "model": _encoder(settings)}
    rows = [[name, json.dumps(value).strip('"')] for name, value in shown.items()]
    return "## Training\n\n" + table(["setting", "value"], rows)
