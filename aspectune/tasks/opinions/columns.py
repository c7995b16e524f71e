"""The heads of sigmoids that an `opinions` network has besides its tags.

- `TEXT` has a line for each window: whether the text is relevant, and then its polarities.
- `CATEGORIES` has a line for each window. For each category in turn it says whether that is spoken of; and if so,
  whether without a target, and with which polarities.
- `WORDS` has a line for each word. If the word is part of a target, it gives the categories, and then the polarities.
"""

TEXT, CATEGORIES, WORDS = "text", "categories", "words"
PRESENT, IMPLICIT, FIRST_POLARITY = 0, 1, 2  # the columns of one category

WORD_WEIGHT = 0.5  # against the text's labels, as a target often has several words
PRESENCE_WEIGHT = 4.0  # a category's one logit competes with the tags of all words for what the encoder learns
