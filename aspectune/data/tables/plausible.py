"""The last guard against a misread table: labels that cannot be meant as labels."""

import re
from collections.abc import Sequence

from aspectune.data.document import NO_CATEGORY, Document
from aspectune.data.labels import is_polarity_in_any_language
from aspectune.data.origin import Origin, Unclear, line_in
from aspectune.data.read_options import RoleNames
from aspectune.data.tables.columns import Columns
from aspectune.data.tables.contents import are_mostly
from aspectune.errors import brief

_FEWEST_TO_TELL = 20
_NEARLY_ALL, _MOST = 0.9, 0.7
_MOST_WORDS = 6  # of a category
_ENCLOSED = re.compile(r"""[\[{('"].*\w.*[\]})'"]""", re.DOTALL)


def require_plausible_labels(origin: Origin, documents: Sequence[Document], columns: Columns) -> None:
    """A column that the user has named for categories is taken at its word."""
    opinions = [(opinion, document.location) for document in documents for opinion in document.opinions or ()]
    of_opinions = [(opinion.polarity, location) for opinion, location in opinions if opinion.polarity]
    of_texts = [(document.polarity, document.location) for document in documents if document.polarity]
    for polarities in (of_opinions, of_texts):
        _require_plausible(polarities, "Round the values, if they are meant.")
    categories = [(opinion.category, location) for opinion, location in opinions if opinion.category != NO_CATEGORY]
    if not origin.options.columns.get("category"):
        names = tuple(columns.names[index] for role in ("category", "labels") for index in columns.roles.get(role, ()))
        _require_plausible(categories, "Write labels such as food:positive.", {"columns": {"category": names[:1]}})


def _require_plausible(
    uses: Sequence[tuple[str, str]], advice: str, confirmation: dict[str, RoleNames] | None = None
) -> None:
    locations = dict(reversed(uses))
    for label, location in reversed(locations.items()):
        if _looks_like_structure(label):
            raise Unclear(f"{location}: the label {brief(label)} looks like a piece of a list or a tuple. {advice}")
    if len(uses) >= _FEWEST_TO_TELL and len(locations) > _NEARLY_ALL * len(uses):
        (label, location), *_ = uses
        problem = f"{len(locations):,} of {len(uses):,} labels, such as {brief(label)}, are all different"
        raise Unclear(f"{location}: {problem}, so none can be learnt. {advice}", confirmation)


def _looks_like_structure(label: str) -> bool:
    if not re.search(r"\w", label) or re.match(r"\w\w?\) ", label):  # a smiley, or "1) food"
        return False
    is_unbalanced = any(label.count(opening) != label.count(closing) for opening, closing in ("()", "[]", "{}"))
    return is_unbalanced or "{" in label or bool(_ENCLOSED.fullmatch(label[:1000]) and not re.search(r"[)\]] ", label))


def without_notes(origin: Origin, documents: Sequence[Document]) -> list[Document]:
    """Among whole opinions, a sentence without a polarity is somebody's note, and its row a bad one."""
    opinions = [opinion for document in documents for opinion in document.opinions or ()]
    is_said_to_be_labels = origin.options.columns.keys() & {"labels", "category"}
    if is_said_to_be_labels or sum(bool(opinion.polarity) for opinion in opinions) <= _MOST * len(opinions):
        return list(documents)
    kept = []
    for document in documents:
        line = line_in(document.location)
        with origin.reading_row(line):
            for opinion in document.opinions or ():
                if not opinion.polarity and len(opinion.category.split()) > _MOST_WORDS:
                    raise origin.error(line, f"{brief(opinion.category)} looks like a note, and no label. Remove it.")
            kept.append(document)
    return kept


def strange_category(documents: Sequence[Document]) -> str | None:
    """An example, if the categories of spans are their own words once more, or polarities, or ids."""
    pairs = [
        (opinion.category.casefold(), document.text[opinion.start : opinion.end].casefold())
        for document in documents
        for opinion in document.opinions or ()
        if opinion.end and opinion.category != NO_CATEGORY
    ]
    names = [name for name, _ in pairs]
    are_targets = 2 * sum(name == target for name, target in pairs) > len(names)
    are_ids = len(set(names)) == len(names) and are_mostly(re.compile(r"\d").search, names)
    is_strange = are_mostly(is_polarity_in_any_language, names) or (len(set(names)) > 5 and (are_targets or are_ids))
    return names[0] if is_strange else None
