"""Markdown in which users' names and labels stay text, for model cards and MLflow's descriptions."""

import re
from collections.abc import Sequence

from aspectune.search.results.headline import Line

# Any sign but the harmless ones, and an underscore at a word's edge.
_MARKUP = re.compile(r"""[^\w .,:;/#%+=?!'"()-]|(?<![^\W_])_|_(?![^\W_])""")
_COMMAND = re.compile(r"(`[^`\n]*aspectune [^`\n]*`)")


def escaped(value: object) -> str:
    return _MARKUP.sub(lambda sign: f"&#{ord(sign[0])};", str(value))


def table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> str:
    def line(cells: Sequence[object]) -> str:
        texts = (f"{cell:.4f}" if isinstance(cell, float) else escaped(cell) for cell in cells)
        return f"| {' | '.join(texts)} |"

    return "\n".join(map(line, [header, ["---"] * len(header), *rows]))


def sentence(text: str) -> str:
    """Its commands become code, in which nothing is markup."""
    parts = _COMMAND.split(text)
    return "".join(part if number % 2 else escaped(part) for number, part in enumerate(parts))


def bullet(line: Line) -> str:
    return f"- **{line.topic}:** {' '.join(map(sentence, line.sentences))}"


def bullets(lines: Sequence[Line]) -> str:
    return "\n".join(map(bullet, lines))
