"""The mark with which `label` names its language model in each text's `model_labelled_by`."""

import re

USUAL_EXAMPLES = 50


def mark_of(llm: str, example_count: int) -> str:
    return f"{llm} with {example_count} examples"


def examples_shown(mark: str) -> int | None:
    """None where the mark does not say."""
    found = re.search(r" with ([0-9]{1,9}) examples$", mark)
    return int(found[1]) if found else None
