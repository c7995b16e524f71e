"""What would most improve a sweep's model, as far as the sweep's own figures show it."""

from pathlib import Path
from statistics import fmean

from aspectune.inference.metadata import ModelMetadata, is_saved_model, read_metadata
from aspectune.search.results.summary import Best
from aspectune.search.state.folder import SweepFolder
from aspectune.spaces.shortlist import SHORTLISTS
from aspectune.tasks.metrics import PER_LABEL

# The numbers of labelled texts up to which each has gained, in docs/few-labels.md and docs/weak-labels.md.
_START_BEATS_ANY_ENCODER, _START_HELPS_A_SMALL_ONE, _WEAK_LABELS_HELP = 200, 1000, 200
_HIGH_SCORE = 0.85  # beyond which neither has much to add
_RARE = 10  # held-out examples of a label
_WORTH_TELLING = 0.03  # of recall


def what_would_help(folder: SweepFolder, best: Best, folder_name: str) -> list[str]:
    """The first remedy that applies, from the one that usually gains most. There may be none."""
    model = best.described.model
    if best.instead_of or model is None or not is_saved_model(model):
        return []
    metadata, text_count = read_metadata(model), _labelled_count(folder)
    remedies = [_more_time(best, folder_name)]
    if best.score < _HIGH_SCORE:
        remedies += [_a_start(folder, metadata, text_count), _weak_labels(folder, metadata, text_count)]
    remedies.append(_more_labels(best))
    return list(filter(None, remedies))[:1]


def _labelled_count(folder: SweepFolder) -> int:
    data = folder.spec.data
    return sum(file.documents for file in folder.manifest.data[: len(data.train) + len(data.dev)])


def _more_time(best: Best, folder_name: str) -> str | None:
    if not best.cut_short or (best.final and best.final.runs != [best.trial]):
        return None
    return f"More time: it ran out while this model trained. `aspectune resume {folder_name} --time DURATION` goes on."


def _a_start(folder: SweepFolder, metadata: ModelMetadata, text_count: int) -> str | None:
    is_small = metadata.params["model"] in [encoders[0].name for encoders in SHORTLISTS.values()]
    most = _START_HELPS_A_SMALL_ONE if is_small else _START_BEATS_ANY_ENCODER
    has_tried_one = any(Path(encoder).is_absolute() for encoder in folder.manifest.spaces)  # or a model of the user's
    if metadata.task != "opinions" or metadata.sources or has_tried_one or text_count > most:
        return None
    return (
        f"A start: you have only {text_count:,} labelled texts, and it knows no other domain. "
        "Run `aspectune fetch m-absa` and `aspectune pretrain data/m-absa` once, and then a new sweep."
    )


def _weak_labels(folder: SweepFolder, metadata: ModelMetadata, text_count: int) -> str | None:
    has_tried_them = folder.spec.data.weak or folder.weak_file or metadata.weak_texts or folder.read_unlabelled()
    if has_tried_them or text_count > _WEAK_LABELS_HELP:
        return None
    return f"Weak labels: {text_count:,} labelled texts are few. `aspectune label` has a language model label more."


def _more_labels(best: Best) -> str | None:
    """Where finding the rare labels as well as the others would raise the recall notably."""
    rows = [row for row in best.held_out.get(PER_LABEL, {}).values() if row.get("support")]
    rare, common = [row for row in rows if row["support"] < _RARE], [row for row in rows if row["support"] >= _RARE]
    if not rare or not common:
        return None
    share = sum(row["support"] for row in rare) / sum(row["support"] for row in rows)
    of_rare, of_common = _recall(rare), _recall(common)
    if share * (of_common - of_rare) < _WORTH_TELLING:
        return None
    return (
        f"More examples: {len(rare)} labels have under {_RARE} held-out examples each, or {share:.0%} of all. "
        f"It finds {of_rare:.0%} of those, and {of_common:.0%} of the others."
    )


def _recall(rows: list[dict[str, float]]) -> float:
    return fmean([row["recall"] for row in rows], weights=[row["support"] for row in rows])
