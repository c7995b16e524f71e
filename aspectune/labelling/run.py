"""One run of `label`, from the texts to the file of weak labels."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from aspectune.data.copies import copy_key
from aspectune.data.document import Document
from aspectune.data.formats.files import FORMAT_OF_SUFFIX, write_file
from aspectune.data.formats.table_writers import RowLayout
from aspectune.data.model_labelled import mark_of
from aspectune.errors import InputError, SweepError
from aspectune.files import replacing
from aspectune.labelling.answers import BadAnswer
from aspectune.labelling.client import LanguageModel
from aspectune.labelling.examples import FEWEST_HELD_BACK, split_examples
from aspectune.labelling.guideline import Guideline
from aspectune.labelling.kept_answers import KeptAnswers
from aspectune.labelling.teacher import OnProgress, Teacher
from aspectune.result import Result
from aspectune.tasks.metrics import Metrics
from aspectune.tasks.opinions import OPINIONS
from aspectune.tasks.opinions.scorer import SCORES_OF_PARTS
from aspectune.tasks.phrases import Descriptions

log = logging.getLogger(__name__)

_REFUSED = "a refusal by the server"


@dataclass(frozen=True, kw_only=True)
class LabellingJob:
    texts: Sequence[Document]
    labelled: Sequence[Document]  # by the user
    categories: Descriptions
    endpoint: str
    llm: str
    out: Path
    limit: int | None
    max_examples: int
    parallel: int


@dataclass(frozen=True, eq=False, kw_only=True)
class WeakLabels(Result):
    file: Path
    llm: str
    labelled: int  # the texts in the file
    left_out: dict[str, int]  # by what was wrong with the answer
    not_asked: int  # because of the limit
    examples: int
    teacher: Metrics | None  # its scores on the held-back texts
    requests: int  # these three count only this command
    prompt_tokens: int
    completion_tokens: int


def label_texts(job: LabellingJob, on_progress: OnProgress) -> WeakLabels:
    if job.out.suffix.lower() not in FORMAT_OF_SUFFIX or not job.out.parent.is_dir():
        raise InputError(f"--out {job.out}: name a file that ends in .jsonl, .csv or .xlsx, in a folder that exists.")
    kept = KeptAnswers(job.out)
    kept.require_replaceable_output()
    shown, held_back = split_examples(job.labelled, job.max_examples)
    guideline = Guideline.of(job.labelled, job.categories).showing(shown)
    texts = _without(shown, job.texts)
    with closing(LanguageModel(job.endpoint, job.llm)) as model:
        teacher = Teacher(model, guideline, kept, job.parallel)
        log.info("Asking %s at %s, with %d examples in each prompt", job.llm, job.endpoint, len(shown))
        try:
            scores = None if job.limit else _scores_of(teacher, held_back, job, on_progress)
            teacher.ask_all(texts[: job.limit], on_progress)
        except BaseException:
            if kept.answers:
                log.info("Every answer is kept in %s. The same command asks only for the rest", kept.path)
            raise
    if teacher.usage.requests and not teacher.usage.prompt_tokens and not teacher.refusals:
        log.warning("the server counts no tokens, so it is not known whether it has read the prompts whole")
    pairs, left_out = _sound_answers(teacher, texts)
    if not pairs:
        raise SweepError(
            f"no answer could be used: {in_words(left_out)}. Try a larger model. "
            f"To ask this one again, delete {kept.path}."
        )
    _write(pairs, job, guideline, kept)
    return WeakLabels(
        file=job.out,
        llm=job.llm,
        labelled=len(pairs),
        left_out=dict(left_out),
        not_asked=len(texts) - len(pairs) - left_out.total(),
        examples=len(shown),
        teacher=scores,
        requests=teacher.usage.requests,
        prompt_tokens=teacher.usage.prompt_tokens,
        completion_tokens=teacher.usage.completion_tokens,
    )


def in_words(left_out: dict[str, int]) -> str:
    return ", ".join(f"{count:,} for {fault}" for fault, count in left_out.items())


def _without(shown: Sequence[Document], texts: Sequence[Document]) -> list[Document]:
    """A model would only copy the labels of its examples."""
    known = {copy_key(example.text) for example in shown}
    others = [document for document in texts if copy_key(document.text) not in known]
    if not others:
        raise InputError(f"{texts[0].location}: every text is one of the examples. Name a file of unlabelled texts.")
    if len(others) < len(texts):
        log.info("%d texts are among the examples, and are not asked", len(texts) - len(others))
    return others


def _scores_of(
    teacher: Teacher, held_back: Sequence[Document], job: LabellingJob, on_progress: OnProgress
) -> Metrics | None:
    """On the held-back texts that get a sound answer, since only such texts become weak labels."""
    if not held_back:
        log.info("The teacher is not scored. That takes %d labelled texts", job.max_examples + FEWEST_HELD_BACK)
        return None
    teacher.ask_all(held_back, on_progress)
    pairs, _ = _sound_answers(teacher, held_back)
    if not pairs:
        raise SweepError(f"none of its answers on {len(held_back)} labelled texts could be used. Try a larger model.")
    scores = OPINIONS.scorer.score([answer for _, answer in pairs], [gold for gold, _ in pairs])
    parts = (f"{title} {scores[name]:.3f}" for name, title in SCORES_OF_PARTS.items() if name in scores)
    log.info(
        "The teacher scores f1 %.3f on %d of your texts that it was not shown (%s). Ctrl-C stops here at no loss",
        *(scores["f1"], len(pairs), "; ".join(parts)),
    )
    return scores


def _sound_answers(teacher: Teacher, texts: Sequence[Document]) -> tuple[list[tuple[Document, Document]], Counter[str]]:
    """Each text with its labels, and how many are left out for each fault."""
    pairs, left_out = [], Counter[str]()
    for document in texts:
        if document.text in teacher.refusals:
            if not left_out[_REFUSED]:
                log.warning(
                    "%s: the server refuses this text, with %s", document.location, teacher.refusals[document.text]
                )
            left_out[_REFUSED] += 1
        elif teacher.has_answered(document):
            try:
                pairs.append((document, teacher.labels_of(document)))
            except BadAnswer as bad:
                left_out[bad.fault] += 1
    return pairs, left_out


def _write(
    pairs: Sequence[tuple[Document, Document]], job: LabellingJob, guideline: Guideline, kept: KeptAnswers
) -> None:
    layout = RowLayout(
        has_spans=guideline.has_targets,
        has_relevance=guideline.has_relevance,
        has_polarity=bool(guideline.text_polarities),
        per_opinion=guideline.has_opinions and not guideline.text_polarities,  # which is the easiest to correct
    )
    mark = mark_of(job.llm, len(guideline.examples))
    marked = [(_with_id_cell(text), replace(answer, model_labelled_by=mark)) for text, answer in pairs]
    output_format = FORMAT_OF_SUFFIX[job.out.suffix.lower()]
    with replacing(job.out) as partial:
        write_file(marked, output_format, partial, "\t" if output_format == "tsv" else ",", layout)
        kept.require_replaceable_output()
        kept.note_output(partial)


def _with_id_cell(text: Document) -> Document:
    """A text keeps its row number in the input, by which `score` finds it when others are left out."""
    return replace(text, cells={"id": text.id, **text.cells}) if text.cells else text
