"""`summarize`, and finding the labelled texts that it corrects by."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aspectune.api.arguments import Categories, File, SettingsArgument, as_path, overrides_of
from aspectune.api.loading import load
from aspectune.data.document import Document
from aspectune.data.formats import sheets
from aspectune.data.in_memory import Data, is_file, read_data
from aspectune.data.prepare import join_reviews
from aspectune.data.read_options import ReadOptions
from aspectune.data.unlabelled import read_texts
from aspectune.errors import InputError
from aspectune.files import new_file, require_new_file
from aspectune.inference.fingerprints import FINGERPRINTS_FILE
from aspectune.inference.pipeline import InputSummary, Pipeline
from aspectune.inference.progress import with_progress
from aspectune.inference.questions import Question, known_names
from aspectune.search.finishing.stored_held_out import read_held_out
from aspectune.search.state.folder import SweepFolder
from aspectune.search.state.layout import looks_like_sweep
from aspectune.shares.labelled import LabelledTexts
from aspectune.shares.page import page
from aspectune.shares.quotes import Examples
from aspectune.shares.result import Summary
from aspectune.shares.summary import sum_up
from aspectune.spaces.categories import read_categories
from aspectune.spaces.data_settings import data_settings_of

log = logging.getLogger(__name__)

_LEAST_KEPT = 0.98  # of its files' texts, for a sweep's to be a random draw


def summarize(
    model: File,
    data: Data,
    *,
    by: str | Sequence[str] = (),
    labelled: Data = None,
    out: File | None = None,
    then: Sequence[File] = (),
    categories: Categories = None,
    settings: SettingsArgument = None,
) -> Summary:
    """Give the share of texts for each category and polarity, corrected for the model's errors.

    Args:
        model: A sweep's folder, whose held-out predictions then correct the shares; or any saved model.
        data: The texts: a file, a table, or a list of documents or of strings.
        by: Columns to group by. For dates, `"date:month"` chooses between day, week and month.
        labelled: Labelled texts that the model has not learnt, drawn at random from the same kind as `data`.
        out: A new file: a page that ends in `.html`, or a table that ends in `.csv`, `.tsv` or `.xlsx`.

    The other arguments are those of `evaluate`.

    Example:
        >>> aspectune.summarize("sweeps/first", frame, by="shop").shares[0].share
    """
    path, by = out and as_path(out), [by] if isinstance(by, str) else by
    if path:
        require_new_file(path, (".html", *sheets.SUFFIXES))
    reading, pipeline = data_settings_of(overrides_of(settings)), load(model, *then)
    pipeline = pipeline.with_categories(read_categories(categories))
    if pipeline.needs_aspects or not (pipeline.gives_opinions or pipeline.gives_polarity):
        raise InputError(f"{model} finds neither categories nor polarities by itself, so it has nothing to sum up.")
    levels = {reading.preparation.level, *(stage.metadata.preparation.level for stage in pipeline.stages)}
    level = "text" if "text" in levels else ""
    rows = _texts(data, reading.read_options, level, log_reading=True)
    texts = [text for text in rows if not text.is_blank]
    name = Path(str(data)).name if is_file(data) else "the data"
    if not texts:
        raise InputError(f"{name} holds no texts. Name a data file.")
    if len(texts) < len(rows):
        log.info("%s: %d blank texts are left out", name, len(rows) - len(texts))
    question = replace(pipeline.question(InputSummary(name), (), level), with_probabilities=True)

    gold: LabelledTexts | str
    if labelled is not None:
        preparation = replace(pipeline.stages[0].metadata.preparation, level=level, only_with_spans=False)
        preparation = replace(preparation, drop=(*preparation.drop, *reading.preparation.drop))
        read = read_data(labelled, "labelled", reading.read_options).spelt_as(known_names(pipeline.stages))
        rows = _texts(labelled, reading.read_options, level) if by else []
        gold = _of_file(preparation.apply(read.documents), Path(read.name).name, rows, pipeline, question)
    elif looks_like_sweep(as_path(model)) and not then and not categories:
        gold = _of_sweep(SweepFolder(as_path(model)), level, needs_columns=bool(by))
    else:
        gold = "Only a sweep's own model has held-out predictions to correct them by."

    examples = Examples()
    summary = sum_up(texts, examples.noting(with_progress(pipeline.annotate(texts, question), len(texts))), by, gold)
    if path:
        with new_file(path) as partial:
            if path.suffix.lower() == ".html":
                partial.write_text(page(name, summary, examples), encoding="utf-8")
            else:
                sheets.write_sheet(summary.rows(), partial, path.suffix.lower(), "shares")
    return replace(summary, out=path or None)


def _texts(data: Data, options: ReadOptions, level: str, *, log_reading: bool = False) -> list[Document]:
    """With their columns, and without any labels. A review has the columns of its first sentence."""
    texts = read_texts(data, options.for_texts(), "data", log_reading=log_reading)
    if level != "text":
        return texts
    firsts: dict[object, Document] = {}
    for number, text in enumerate(texts):
        firsts.setdefault(number if text.group is None else text.group, text)
    return [
        replace(review, cells=first.cells) for review, first in zip(join_reviews(texts), firsts.values(), strict=True)
    ]


def _of_file(
    gold: list[Document], name: str, rows: list[Document], pipeline: Pipeline, question: Question
) -> LabelledTexts:
    learnt = {id(document) for stage in pipeline.stages for document in stage.learnt_among(gold)}
    if 2 * len(learnt) > len(gold):
        raise InputError(
            f"--labelled {name}: the model has learnt {len(learnt):,} of its {len(gold):,} texts, so they cannot show "
            "how it errs. Label other texts, drawn at random. With a sweep's folder, you can leave the flag out."
        )
    if learnt:
        log.warning("%s: the model has learnt %d of these texts, so they are left out", name, len(learnt))
    if not all((stage.folder / FINGERPRINTS_FILE).is_file() for stage in pipeline.stages):
        log.warning("an export does not know which texts it has learnt. Be sure that %s holds none of them", name)
    new = [document for document in gold if id(document) not in learnt]
    predicted = [answer for _, answer in pipeline.annotate(new, question)]
    return LabelledTexts(name=f"labelled texts in {name}", gold=new, predicted=predicted, all_gold=gold, rows=rows)


def _of_sweep(folder: SweepFolder, level: str, *, needs_columns: bool) -> LabelledTexts | str:
    held_out, data = read_held_out(folder), folder.spec.data
    if not held_out.gold:
        return "The sweep has kept no held-out predictions."
    if data.only_with_spans or _has_left_out_texts(folder, len(held_out.data.labelled)):
        return "The sweep has left out texts of its files, such as irrelevant ones, so its own are no random draw."
    rows = []
    for file in (*data.train, *data.dev) if needs_columns else ():
        with suppress(InputError):  # it may have moved
            rows += _texts(file, data.read_options, level)
    return LabelledTexts(
        name="held-out texts of the sweep",
        gold=held_out.gold,
        predicted=held_out.predicted,
        is_of_other_runs=held_out.is_of_folds,
        all_gold=held_out.data.labelled,
        rows=rows,
        unasked=held_out.data.whole_schema.without_examples,
    )


def _has_left_out_texts(folder: SweepFolder, labelled_count: int) -> bool:
    data = folder.spec.data
    counts = dict(zip(data.files, (record.documents for record in folder.manifest.data), strict=False))
    in_files = sum(counts[file] for file in {*data.train, *data.dev})
    return data.preparation.level != "text" and labelled_count < _LEAST_KEPT * in_files
