"""Whether the labelled texts are plainly no random draw from the same kind as the texts to sum up."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median

from aspectune.data.document import Document, Label
from aspectune.errors import brief
from aspectune.shares.groups import NO_GROUP, Cells, Grouping
from aspectune.shares.ppi import Sample, Unlabelled
from aspectune.shares.result import label_name
from aspectune.shares.tally import Tally

_LEAST_GAP = 0.1
_STANDARD_ERRORS = 4


def plain_mismatch(
    texts: Sequence[Document],
    gold: Sequence[Document],
    gold_rows: Sequence[Cells],
    sample: Sample,
    groupings: Sequence[Grouping],
    tally: Tally,
) -> str | None:
    """The first difference in length, in a group's size or in what the model finds that chance cannot explain."""
    unlabelled = tally.sums[0].unlabelled(0)
    traits = [
        _length(texts, gold),
        *_groups(gold_rows, groupings, tally),
        *_findings(list(tally.indices), sample, unlabelled),
    ]
    review_count = len(set(sample.reviews.tolist()))
    for trait, of_gold, of_texts in traits:
        share = (of_gold + of_texts) / 2
        variance = share * (1 - share) * (1 / review_count + 1 / max(unlabelled.texts, 1))
        if abs(of_gold - of_texts) > max(_LEAST_GAP, _STANDARD_ERRORS * variance**0.5):
            return f"{of_gold:.0%} of them {trait}, and {of_texts:.0%} of the texts to sum up"
    return None


Trait = tuple[str, float, float]  # in words, and its share of the labelled texts and of the others


def _length(texts: Sequence[Document], gold: Sequence[Document]) -> Trait:
    usual = int(median(len(text.text) for text in texts))
    of_gold, of_texts = (fmean(len(text.text) > usual for text in some) for some in (gold, texts))
    return f"have over {usual} characters", of_gold, of_texts


def _groups(gold_rows: Sequence[Cells], groupings: Sequence[Grouping], tally: Tally) -> Iterator[Trait]:
    for grouping, sums in zip(groupings, tally.sums, strict=True):
        if len(grouping.columns) != 1 or not grouping.is_known_of(gold_rows):
            continue
        (column,), numbers = grouping.columns, grouping.numbers_of(gold_rows)
        sizes = sums.texts / sums.texts.sum()
        alone = sizes[sums.texts == 1].sum()
        yield f"have a {brief(column.name)} that no other text has", float((numbers == NO_GROUP).mean()), alone
        for (value,), number in grouping.numbers.items():
            yield f"have the {brief(column.name)} {brief(value)}", float((numbers == number).mean()), sizes[number]
            if column.period:
                is_later = numbers > number
                yield f"are from after {value}", float(is_later.mean()), float(sizes[number + 1 :].sum())


def _findings(labels: Sequence[Label], sample: Sample, unlabelled: Unlabelled) -> Iterator[Trait]:
    for label, of_gold, of_texts in zip(labels, sample.probabilities.mean(0), unlabelled.mean, strict=True):
        yield f"seem to the model to say {brief(label_name(label))}", of_gold, of_texts
