"""The way on from a refused file. Each flag is tried on the file first, and is offered with what it gives."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from aspectune.data.document import NO_CATEGORY, Document
from aspectune.data.origin import Origin, Unclear
from aspectune.data.prepare import Preparation
from aspectune.data.read_options import ReadOptions
from aspectune.data.tables.columns import NoHeader
from aspectune.data.tables.contents import is_number
from aspectune.data.tables.draft import column_flag
from aspectune.data.tables.plausible import strange_category
from aspectune.data.tables.proposals import Proposal, proposals
from aspectune.errors import InputError

Read = Callable[[ReadOptions], Sequence[Document]]

_MOST_TRIED, _MOST_OFFERED = 10, 3
_WITHOUT_OFFERS = "Say what the columns mean with --column ROLE=NAME; docs/data.md shows how."


@dataclass(frozen=True)
class _Offer:
    options: ReadOptions
    documents: Sequence[Document]
    leaves_something_out: bool

    @property
    def merit(self) -> tuple[bool, int]:
        """Whether it drops nothing, and how many kinds of label it gives."""
        opinions = [opinion for document in self.documents for opinion in document.opinions or ()]
        kinds = (
            any(opinion.category != NO_CATEGORY for opinion in opinions),
            any(opinion.polarity for opinion in opinions),
            any(opinion.end for opinion in opinions),
            any(opinion.polarity for opinion in opinions) or any(document.polarity for document in self.documents),
        )
        return not self.leaves_something_out, sum(kinds)


def obvious_options(refused: Origin, error: InputError, read: Read) -> ReadOptions:
    """The options of a reading whose words and offsets fit the texts. Without one, the error with its offers."""
    given = refused.options
    confirmation = error.confirmation if isinstance(error, Unclear) else None
    is_about_meaning = isinstance(error, Unclear) and not (confirmation and "columns" not in confirmation)
    has_table = refused.table is not None and (is_about_meaning or (refused.bad_rows and not confirmation))
    offers: list[_Offer] = []
    likely = proposals(refused.table, given.columns, may_lack_header=isinstance(error, NoHeader))
    for proposal in islice(_distinct(likely), _MOST_TRIED) if has_table else ():
        offer = _tried(_changed(given, {"columns": proposal.columns, "drop": (*given.drop, *proposal.drop)}), read)
        is_open = proposal.columns.keys().isdisjoint(given.columns.keys() - {"text"})
        is_first = all(earlier.leaves_something_out for earlier in offers)
        offer = offer if offer and _flags(given, offer.options) and not strange_category(offer.documents) else None
        if offer and proposal.is_obvious and is_open and is_first and not offer.leaves_something_out:
            return offer.options
        offers += [offer] if offer else []
    best = max((offer.merit for offer in offers), default=None)
    offers = [offer for offer in offers if offer.merit == best]
    if confirmation and (as_read := _tried(_changed(given, confirmation), read)):
        offers.insert(_MOST_OFFERED - 1, as_read)
    by_result = {_result(offer): offer for offer in reversed(offers)}
    shown = [offer for offer in offers if by_result[_result(offer)] is offer][:_MOST_OFFERED]
    if not shown:
        raise InputError(f"{error} {_WITHOUT_OFFERS}") if isinstance(error, Unclear) and is_about_meaning else error
    lines = [f"{_flags(given, offer.options)}  ({_counts(offer.documents)})" for offer in shown]
    raise InputError("\n  ".join([f"{error} Pass{' one of' if len(lines) > 1 else ''}:", *lines]))


def _distinct(all_proposals: Iterator[Proposal]) -> Iterator[Proposal]:
    seen: list[tuple[object, ...]] = []
    for proposal in all_proposals:
        if proposal.columns and (proposal.columns, proposal.drop) not in seen:
            seen.append((proposal.columns, proposal.drop))
            yield proposal


def _changed(options: ReadOptions, changes: Mapping[str, Any]) -> ReadOptions:
    return replace(options, **{**changes, "columns": options.columns | changes.get("columns", {})})


def _tried(options: ReadOptions, read: Read) -> _Offer | None:
    """A reading that meets further doubts is offered with the flags that settle those too."""
    for earlier_refusals in range(3):
        try:
            return _Offer(options, Preparation(drop=options.drop).apply(read(options)), bool(earlier_refusals))
        except InputError as error:
            if not isinstance(error, Unclear) or not error.confirmation:
                break
            options = _changed(options, error.confirmation)
    return None


def _result(offer: _Offer) -> tuple[object, ...]:
    return tuple((document.text, document.polarity, document.opinions) for document in offer.documents)


def _flags(given: ReadOptions, options: ReadOptions) -> str:
    flags = [column_flag(role, *names) for role, names in options.columns.items() if given.columns.get(role) != names]
    flags += [
        f"--drop{'=' if name[0] == '-' and not is_number(name) else ' '}{shlex.quote(name)}"
        for name in options.drop[len(given.drop) :]
    ]
    return " ".join(flags + ["--skip-bad-rows"] * (options.skip_bad_rows > given.skip_bad_rows))


def _counts(documents: Sequence[Document]) -> str:
    opinions = [opinion for document in documents for opinion in document.opinions or ()]
    own = [
        document.polarity not in {None, *(one.polarity for one in document.opinions or ())} for document in documents
    ]
    counts = {
        "documents": len(documents),
        "polarities of texts": sum(bool(document.polarity) for document in documents) if any(own) else 0,
        "opinions": len(opinions),
        "spans": sum(bool(opinion.end) for opinion in opinions),
        "categories": len({opinion.category for opinion in opinions} - {NO_CATEGORY}),
        "polarities": len({opinion.polarity for opinion in opinions} - {None}),
    }
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
