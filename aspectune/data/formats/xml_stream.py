"""XML read one record at a time, with line numbers and without entity expansion."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from aspectune.data.input_file import InputFile
from aspectune.data.limits import DEPTH

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # characters that it cannot hold


@dataclass(slots=True)
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    children: list["Element"] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)  # of its own text
    offset: int = 0  # how many of its parent's parts stand before it

    @property
    def whole_text(self) -> str:
        """With that of its children, each in its place."""
        parts = list(self.parts)
        for child in reversed(self.children):
            parts.insert(child.offset, child.whole_text)
        return "".join(parts)

    def all(self, *path: str) -> list["Element"]:
        """The descendants reached through these tags."""
        elements = [self]
        for tag in path:
            elements = [child for parent in elements for child in parent.children if child.tag == tag]
        return elements

    def text_of(self, tag: str) -> str | None:
        children = self.all(tag)
        return "".join(children[0].parts) if children else None


def required_text(file: InputFile, element: Element) -> str:
    texts = element.all("text")
    if not texts:
        raise file.error(element.line, f"<{element.tag}> has no <text>. Add it, or remove the element.")
    if texts[0].children:
        tag = texts[0].children[0].tag
        raise file.error(texts[0].line, f"<text> holds the element <{tag}>. Write '<' in a text as &lt;.")
    return "".join(texts[0].parts)


def records(file: InputFile, *tags: str) -> Iterator[Element]:
    """The children of the root element, which must have one of the tags, if any are given."""
    parser = expat.ParserCreate()
    stack: list[Element] = []
    finished: list[Element] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        line = parser.CurrentLineNumber
        if len(stack) == 1 and tags and name not in tags:
            raise file.error(line, f"found <{name}> where <{tags[0]}> belongs. Rename or remove it.")
        if len(stack) > DEPTH:
            raise file.error(line, f"elements nest more than {DEPTH} deep. Check for unclosed tags.")
        stack.append(Element(name, attributes, line, offset=len(stack[-1].parts) if stack else 0))

    def end(_name: str) -> None:
        element = stack.pop()
        if len(stack) > 1:
            stack[-1].children.append(element)
        elif stack:  # only the root is open, so this was a record
            finished.append(element)

    def text(part: str) -> None:
        if len(stack) > 1:
            stack[-1].parts.append(part)

    def refuse_entity(name: str, *_: object) -> None:
        raise file.error(parser.CurrentLineNumber, f"the entity '{name}' is not read. Write its text out.")

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        for number, chunk in enumerate(file.chunks()):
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
        raise file.error(error.lineno, f"broken XML: {problem}. {advice}") from None
    yield from finished


def root_tag(file: InputFile) -> str | None:
    """The name of the root element, or None for a file that is no XML."""
    if not file.first_text.startswith("<"):
        return None
    without_comments = re.sub(r"<!--.*?(?:-->|\Z)", "", file.first_text, flags=re.DOTALL)
    tag = re.search(r"<([A-Za-z][\w.-]*)", without_comments)
    return tag[1] if tag else ""
