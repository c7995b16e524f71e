"""From texts and their predictions to a `Summary`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from aspectune.data.document import Document, Label
from aspectune.errors import InputError, listed
from aspectune.inference.predictor import DOCUMENTS_AT_ONCE
from aspectune.shares.groups import Cells, Grouping, groupings
from aspectune.shares.labelled import LabelledTexts, kind_of
from aspectune.shares.mismatch import plain_mismatch
from aspectune.shares.ppi import Array, Correction
from aspectune.shares.result import Share, Summary, label_name
from aspectune.shares.tally import GroupSums, Tally

FEWEST_LABELLED = 20
_LABEL_SOME = "Label 200 or more of these texts, drawn at random, and pass them with --labelled FILE."
_UNCORRECTED = "The shares are uncorrected counts of the model's predictions, and may be far off."


def sum_up(
    texts: Sequence[Document],
    pairs: Iterable[tuple[Document, Document]],
    by: Sequence[str],
    labelled: LabelledTexts | str,
) -> Summary:
    """`pairs` has the texts, none blank, with their predictions. Where there are no `labelled` texts, that says why."""
    if isinstance(labelled, LabelledTexts):
        labelled = labelled.without_blanks()
        if len(labelled.gold) < FEWEST_LABELLED:
            labelled = f"There are only {len(labelled.gold)} {labelled.name}."
    gold_rows = labelled.cells(texts) if by and isinstance(labelled, LabelledTexts) else []
    parts = groupings(by, texts, gold_rows)
    known = () if isinstance(labelled, str) else labelled.all_gold or labelled.gold
    tally, rest = Tally(parts, known), iter(pairs)
    while chunk := list(islice(rest, DOCUMENTS_AT_ONCE)):
        tally.add(chunk)
    labels = _labels_to_show(tally)

    correction, warnings = None, []
    if isinstance(labelled, str):
        method = f"{_UNCORRECTED} {labelled} {_LABEL_SOME}"
    else:
        sample, name = labelled.sample(list(tally.indices)), f"{len(labelled.gold):,} {labelled.name}"
        if mismatch := plain_mismatch(texts, labelled.gold, gold_rows, sample, parts, tally):
            warnings.append(f"The {name} are no random draw from such texts: {mismatch}.")
            method = f"{_UNCORRECTED} {_LABEL_SOME}"
        else:
            correction = _Corrector(labelled, gold_rows, Correction(sample, tally.sums[0].unlabelled(0)))
            warnings += correction.warnings(labels, parts)
            method = (
                f"The shares are corrected by the model's errors on the {name}, with 95% intervals. "
                "That holds only if those are a random draw from the same kind of text."
            )
    shares = [
        share
        for grouping, sums in zip(parts, tally.sums, strict=True)
        for share in _shares(grouping, sums, {label: tally.indices[label] for label in labels}, correction)
    ]
    return Summary(
        texts=len(texts),
        is_corrected=any(share.is_corrected for share in shares),
        method=method,
        warnings=warnings,
        periods={column.name: column.period for one in parts for column in one.columns if column.period},
        shares=shares,
    )


def _labels_to_show(tally: Tally) -> list[Label]:
    """Those of the kinds that the model gives, also where only the labelled texts have one."""
    kinds = set(map(kind_of, tally.of_model))
    if not kinds:
        raise InputError("the model finds no category or polarity in these texts, so there is nothing to sum up.")
    labels = (label for label in tally.indices if kind_of(label) in kinds)
    return sorted(labels, key=lambda label: (label.category or "", label.polarity or ""))


@dataclass(frozen=True)
class _Corrector:
    labelled: LabelledTexts
    gold_rows: Sequence[Cells]
    correction: Correction

    def warnings(self, labels: Sequence[Label], parts: Sequence[Grouping]) -> Iterator[str]:
        if unasked := [label_name(label) for label in labels if not self.labelled.can_correct(label)]:
            yield f"The labelled texts say nothing of {listed(unasked)}, so these shares are uncorrected."
        for grouping in parts:
            if len(grouping.columns) == 1 and not grouping.is_known_of(self.gold_rows):
                yield (
                    f"The labelled texts have no column {listed([grouping.columns[0].name])}. So its groups are "
                    "corrected as if the model erred alike in all, and have no intervals."
                )

    def numbers_in(self, grouping: Grouping) -> NDArray[np.intp] | None:
        """The group of each labelled text, if they have its columns."""
        if not grouping.columns:
            return np.zeros(len(self.labelled.gold), np.intp)
        return grouping.numbers_of(self.gold_rows) if grouping.is_known_of(self.gold_rows) else None

    def corrected(self, sums: GroupSums, group: int, members: NDArray[np.bool_] | None) -> list[Array]:
        """The share, and the ends of its interval if the `members` among the labelled texts are known."""
        unlabelled = sums.unlabelled(group)
        if members is None:
            of_unlabelled = [self.correction.without_own_errors(unlabelled)]
        elif len(sums.texts) == 1 and members.all():
            of_unlabelled = list(self.correction.of_all)
        else:
            of_unlabelled = list(self.correction.of_group(members, unlabelled))
        return [(sums.known(group) + unlabelled.texts * share) / sums.texts[group] for share in of_unlabelled]


def _shares(
    grouping: Grouping, sums: GroupSums, indices: dict[Label, int], corrector: _Corrector | None
) -> Iterator[Share]:
    numbers = corrector.numbers_in(grouping) if corrector else None
    for values, group in grouping.numbers.items():
        members = None if numbers is None else numbers == group
        counted = sums.counted(group) / sums.texts[group]
        corrected = corrector.corrected(sums, group, members) if corrector else []
        for label, index in indices.items():
            is_corrected = corrector is not None and corrector.labelled.can_correct(label)
            share, *interval = (round(float(one[index]), 6) for one in (corrected if is_corrected else [counted]))
            low, high = interval or (None, None)
            yield Share(
                group={column.name: value for column, value in zip(grouping.columns, values, strict=True)},
                category=label.category,
                polarity=label.polarity,
                share=share,
                low=low,
                high=high,
                counted=round(float(counted[index]), 6),
                is_corrected=is_corrected,
                texts=int(sums.texts[group]),
                labelled=0 if members is None else int(members.sum()),
            )
