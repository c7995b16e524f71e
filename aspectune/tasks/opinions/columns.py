"""The heads of sigmoids that an `opinions` network has besides its tags.

- `TEXT` has a line for each window: whether the text is relevant, and then its polarities.
- `CATEGORIES` has a line for each window. For each category in turn it says whether that is spoken of; and if so,
  whether without a target, and with which polarities.
- `WORDS` has a line for each word. If the word is part of a target, it gives the categories, and then the polarities.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from aspectune.tasks.values import HeadRow, LabelSchema, SigmoidHeadSpec

TEXT, CATEGORIES, WORDS = "text", "categories", "words"
PRESENT, IMPLICIT, FIRST_POLARITY = 0, 1, 2  # the columns of one category

WORD_WEIGHT = 0.5  # against the text's labels, as a target often has several words
PRESENCE_WEIGHT = 4.0  # a category's one logit competes with the tags of all words for what the encoder learns
TEXT_WEIGHT = 6.0  # and those of relevance and the text's polarity compete with all categories too


def head_names(schema: LabelSchema) -> list[str]:
    """The heads that these labels need. Format 1 of the saved model numbers them in this order."""
    is_needed = {
        TEXT: "relevance" in schema.kinds or schema.text_polarities,
        CATEGORIES: schema.categories,
        WORDS: "spans" in schema.kinds and (schema.categories or schema.labels),
    }
    return [name for name in is_needed if is_needed[name]]


def heads_of(schema: LabelSchema) -> dict[str, SigmoidHeadSpec]:
    def rows_of_categories(*roles: str) -> list[HeadRow]:
        return [HeadRow(category, role) for category in schema.categories for role in roles]

    count, polarities = len(schema.categories), list(map(HeadRow, schema.labels))
    of_text = [HeadRow("(relevant)"), *map(HeadRow, schema.text_polarities)]
    of_mean, of_words = rows_of_categories("present", "implicit"), [*rows_of_categories("present"), *polarities]
    of_tokens = [*rows_of_categories("attention"), *of_mean, *polarities]
    heads = {
        TEXT: SigmoidHeadSpec("row", len(of_text), {"linear": of_text}),
        CATEGORIES: SigmoidHeadSpec(
            "row", count * (FIRST_POLARITY + len(polarities)), {"linear": of_mean, "token_linear": of_tokens}, count
        ),
        WORDS: SigmoidHeadSpec("word", len(of_words), {"linear": of_words}),
    }
    return {name: heads[name] for name in head_names(schema)}


@lru_cache(maxsize=64)  # so that the texts of a domain share them
def columns_of(categories: tuple[int, ...], category_count: int, polarity_count: int) -> dict[str, NDArray[np.intp]]:
    """The columns that are left in each head, where only the categories with these indices are known."""
    by_category = np.arange(category_count * (FIRST_POLARITY + polarity_count)).reshape(category_count, -1)
    return {
        CATEGORIES: by_category[list(categories)].ravel(),
        WORDS: np.array([*categories, *range(category_count, category_count + polarity_count)], np.intp),
    }
