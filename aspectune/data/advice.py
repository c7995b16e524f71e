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
_MOST_ROUNDS = 3  # of reading one proposal, each with the flags that the last refusal has asked for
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
    given, offers = refused.options, list[_Offer]()
    for proposal in islice(_distinct(_proposals_after(refused, error)), _MOST_TRIED):
        offer = _tried(_changed(given, {"columns": proposal.columns, "drop": (*given.drop, *proposal.drop)}), read)
        if not offer or not _flags(given, offer.options) or strange_category(offer.documents):
            continue
        keeps_given_roles = proposal.columns.keys().isdisjoint(given.columns.keys() - {"text"})
        has_no_rival = all(earlier.leaves_something_out for earlier in offers)
        if proposal.is_obvious and keeps_given_roles and has_no_rival and not offer.leaves_something_out:
            return replace(offer.options, skip_bad_rows=given.skip_bad_rows)
        offers.append(offer)
    best = max((offer.merit for offer in offers), default=None)
    offers = [offer for offer in offers if offer.merit == best]
    if (confirmation := _confirmation(error)) and (as_read := _tried(_changed(given, confirmation), read)):
        offers.insert(_MOST_OFFERED - 1, as_read)
    raise _with_offers(error, given, offers)


def _confirmation(error: InputError) -> Mapping[str, Any]:
    return (error.confirmation or {}) if isinstance(error, Unclear) else {}


def _proposals_after(refused: Origin, error: InputError) -> Iterator[Proposal]:
    """None where the columns are not in doubt, as for a few bad rows. Many bad rows do put them in doubt."""
    confirmation = _confirmation(error)
    is_in_doubt = "columns" in confirmation if confirmation else isinstance(error, Unclear) or refused.bad_rows
    if refused.table is not None and is_in_doubt:
        yield from proposals(refused.table, refused.options.columns, may_lack_header=isinstance(error, NoHeader))


def _with_offers(error: InputError, given: ReadOptions, offers: Sequence[_Offer]) -> InputError:
    firsts: dict[tuple[object, ...], _Offer] = {}
    for offer in offers:
        firsts.setdefault(_result(offer), offer)
    lines = [f"{_flags(given, offer.options)}  ({_counts(offer.documents)})" for offer in firsts.values()]
    if lines:
        return InputError("\n  ".join([f"{error} Pass{' one of' if len(lines) > 1 else ''}:", *lines[:_MOST_OFFERED]]))
    return InputError(f"{error} {_WITHOUT_OFFERS}") if isinstance(error, Unclear) else error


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
    columns = options.columns
    for _ in range(_MOST_ROUNDS):
        try:
            return _Offer(options, Preparation(drop=options.drop).apply(read(options)), options.columns != columns)
        except InputError as error:
            if not (confirmation := _confirmation(error)):
                break
            options = _changed(options, confirmation)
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
    differs_from_its_opinions = [
        document.polarity not in {None, *(one.polarity for one in document.opinions or ())} for document in documents
    ]
    counts = {
        "documents": len(documents),
        "polarities of texts": sum(bool(document.polarity) for document in documents)
        if any(differs_from_its_opinions)
        else 0,
        "opinions": len(opinions),
        "spans": sum(bool(opinion.end) for opinion in opinions),
        "categories": len({opinion.category for opinion in opinions} - {NO_CATEGORY}),
        "polarities": len({opinion.polarity for opinion in opinions} - {None}),
    }
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
