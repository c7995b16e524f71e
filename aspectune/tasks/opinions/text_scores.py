"""What the heads of an `opinions` network say of one text, gathered over its windows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from aspectune.tasks.opinions.columns import CATEGORIES, FIRST_POLARITY, IMPLICIT, PRESENT, TEXT, WORDS
from aspectune.tasks.values import LabelSchema, Output

Probabilities = NDArray[np.float64]

_TINY = 1e-9  # so that a probability of 0 can be divided by, and leaves the others' order intact


class TextScores:
    """One window is enough to make a text relevant, or to raise a category. The text's polarity is their mean."""

    def __init__(self, output: Output, schema: LabelSchema) -> None:
        self._schema = schema
        category_count, polarity_count = len(schema.categories), len(schema.labels)

        def lines_of(head: str, shape_if_absent: tuple[int, int]) -> Probabilities:
            return np.maximum(output.auxiliary.get(head, np.ones(shape_if_absent)), _TINY, dtype=np.float64)

        text = lines_of(TEXT, (1, 1))
        self.relevant = float(text[:, 0].max())
        self.text_polarity: Probabilities = text[:, 1:].mean(0)

        lines = lines_of(CATEGORIES, (1, 0))
        by_window = lines.reshape(len(lines), category_count, FIRST_POLARITY + polarity_count)
        present = by_window[..., PRESENT, np.newaxis]
        if "relevance" in schema.kinds:  # categories are learnt from relevant texts only, so mute the other windows
            present = present * (text[:, 0] / self.relevant)[:, np.newaxis, np.newaxis]
        if_present = (present * by_window).max(0) / present.max(0)
        self.category: Probabilities = present.max(0)[:, 0]
        self.implicit: Probabilities = if_present[:, IMPLICIT]  # for each category, if it is spoken of
        self.polarity: Probabilities = if_present[:, FIRST_POLARITY:]  # the same, by category and polarity

        words = lines_of(WORDS, (0, category_count + polarity_count))
        self._word_category, self._word_polarity = words[:, :category_count], words[:, category_count:]

    def categories_of(self, words: Sequence[int]) -> Probabilities:
        """The probability of each category, if these words are a target."""
        probabilities: Probabilities = self._word_category[words].mean(0)
        return probabilities

    def polarity_of(self, category: int | None, words: Sequence[int]) -> tuple[str, float] | None:
        """An opinion's likeliest polarity and its probability, from its category, its target or both.

        None if the model has learnt the polarities of neither.
        """
        sources = []
        if category is not None and "polarities of categories" in self._schema.kinds:
            sources.append(self.polarity[category])
        if words and words[-1] < len(self._word_polarity) and "polarities of spans" in self._schema.kinds:
            sources.append(self._word_polarity[words].mean(0))
        if not sources:
            return None
        combined = np.prod(sources, axis=0) ** (1 / len(sources))
        return self._schema.labels[combined.argmax()], float(combined.max() / combined.sum())
