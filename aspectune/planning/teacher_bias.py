"""A model scores too high on the texts that its teacher was shown as examples, even if it has never learnt them.

The teacher labels similar texts as the examples are labelled. `benchmarks/teacher_examples.py` measures by how much.
"""

from collections.abc import Sequence

from aspectune.data.document import Document
from aspectune.data.model_labelled import USUAL_EXAMPLES, examples_shown

_ON_AN_EXAMPLE = 0.08  # of F1
RELATIVE_ERROR = 0.45  # the standard error of that, as a share of it


def teacher_bias(weak: Sequence[Document], labelled_count: int) -> float:
    """How far a score on the user's held-out texts is too high. Where the file does not say, 50 of them were shown."""
    counts = (examples_shown(mark) for mark in {document.model_labelled_by or "" for document in weak})
    shown = max((USUAL_EXAMPLES if count is None else count for count in counts), default=0)
    return _ON_AN_EXAMPLE * min(1.0, shown / labelled_count)


def warning_on_dev(weak: Sequence[Document], labelled_count: int) -> list[str]:
    bias = round(teacher_bias(weak, labelled_count), 2)
    if not bias:
        return []
    return [
        f"If the teacher was shown your labelled texts as examples, the dev score is about {bias:.2f} too high. "
        "The estimate of `auto` and `finish` takes that off."
    ]
