"""One spelling for labels that differ only in letter case or spacing."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from aspectune.data.document import Document


def folded(name: str) -> str:
    return " ".join(name.casefold().split())


def names_in(documents: Iterable[Document]) -> Iterator[str]:
    """Every use of a category or a polarity."""
    for document in documents:
        pairs = ((opinion.category, opinion.polarity) for opinion in document.opinions or ())
        yield from filter(None, (document.polarity, *(name for pair in pairs for name in pair)))


def respellings(documents: Sequence[Document], settled: Iterable[str] = ()) -> dict[str, str]:
    """What to write for each deviant name: the `settled` spelling if there is one, and else the commonest."""
    names = [name for name, _ in Counter(names_in(documents)).most_common()]
    chosen = {folded(name): name for name in reversed([*settled, *names])}
    return {name: chosen[folded(name)] for name in names if chosen[folded(name)] != name}


def respelt(documents: Sequence[Document], changes: Mapping[str, str]) -> list[Document]:
    def changed(document: Document) -> Document:
        opinions = document.opinions and tuple(
            replace(o, category=changes.get(o.category, o.category), polarity=changes.get(o.polarity or "", o.polarity))
            for o in document.opinions
        )
        return replace(document, polarity=changes.get(document.polarity or "", document.polarity), opinions=opinions)

    return list(map(changed, documents) if changes else documents)
