"""XML read one record at a time, with line numbers and without entity expansion."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from aspectune.data.limits import DEPTH
from aspectune.data.source import Source


@dataclass(slots=True)
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)

    def all(self, *path: str) -> list["Element"]:
        """The descendants reached through these tags."""
        found = [self]
        for tag in path:
            found = [child for parent in found for child in parent.children if child.tag == tag]
        return found

    def text_of(self, tag: str) -> str | None:
        found = self.all(tag)
        return "".join(found[0].parts) if found else None


def required_text(source: Source, element: Element) -> str:
    found = element.all("text")
    if not found:
        raise source.error(element.line, f"<{element.tag}> has no <text>. Add it, or remove the element.")
    if found[0].children:
        tag = found[0].children[0].tag
        raise source.error(found[0].line, f"<text> holds the element <{tag}>. Write '<' in a text as &lt;.")
    return "".join(found[0].parts)


def records(source: Source, tag: str) -> Iterator[Element]:
    """The children of the root element, which must all be `tag`."""
    parser = expat.ParserCreate()
    stack: list[Element] = []
    finished: list[Element] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        line = parser.CurrentLineNumber
        if len(stack) == 1 and name != tag:
            raise source.error(line, f"found <{name}> where <{tag}> belongs. Rename or remove it.")
        if len(stack) > DEPTH:
            raise source.error(line, f"elements nest more than {DEPTH} deep. Check for unclosed tags.")
        stack.append(Element(name, attributes, line))

    def end(_name: str) -> None:
        element = stack.pop()
        (stack[-1].children if len(stack) > 1 else finished if stack else []).append(element)

    def text(part: str) -> None:
        if len(stack) > 1:
            stack[-1].parts.append(part)

    def refuse_entity(name: str, *_: object) -> None:
        raise source.error(parser.CurrentLineNumber, f"the entity '{name}' is not read. Write its text out.")

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        for number, chunk in enumerate(source.chunks()):
            # Blank lines may not stand before an XML declaration, so move them behind it.
            if number == 0 and chunk.lstrip().startswith("<?xml"):
                before, _, rest = chunk.partition("<?xml")
                chunk = "<?xml" + rest.replace("?>", "?>" + before, 1)
            parser.Parse(chunk, False)
            yield from finished
            finished.clear()
        parser.Parse("", True)
    except expat.ExpatError as error:
        problem = f"{expat.ErrorString(error.code)} at column {error.offset + 1}"
        advice = "Close every tag, and write '&' as &amp; and '<' as &lt;."
        raise source.error(error.lineno, f"broken XML: {problem}. {advice}") from None
    yield from finished
