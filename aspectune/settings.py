"""The base of everything that users set. A setting is declared once, with its type, default, range and help.

Parsing a written value, and the message for a wrong one, follow from that.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, TypeAdapter, ValidationError

from aspectune.units import parse_duration, parse_size

LARGEST_WHOLE_NUMBER = 2**32 - 1  # which NumPy takes as a seed


@dataclass(frozen=True)
class ParsedBy:
    """Marks a setting that is written in a form of its own. `parse` raises ValueError with what it expects."""

    parse: Callable[[object], object]


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Seconds = Annotated[float, ParsedBy(parse_duration)]
Bytes = Annotated[int, ParsedBy(parse_size)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """A copy with these values, which are not checked again."""
        return self.model_copy(update=changes)

    @classmethod
    def parse(cls, name: str, value: object) -> Any:
        """One setting's value, from what a user wrote. Raises ValueError with what was expected."""
        field = cls.model_fields[name]
        for marker in _markers(field.annotation, field.metadata):
            return marker.parse(value)
        for spelling in _spellings(value):
            with suppress(ValidationError):
                return _adapter(cls, name).validate_python(spelling)
        raise ValueError(cls.expected(name))

    @classmethod
    def expected(cls, name: str) -> str:
        """The values that a setting takes, in words."""
        field = cls.model_fields[name]
        schema = _adapter(cls, name).json_schema()
        alternatives = schema.get("anyOf", [schema])
        if field.default is None and not field.json_schema_extra:  # leaving it out is the way to say nothing
            alternatives = [alternative for alternative in alternatives if alternative.get("type") != "null"]
        first, *others = map(_in_words, alternatives)
        example = f", such as {field.examples[0]}" if field.examples else ""
        return ", or ".join([first + example, *others])


def _markers(annotation: Any, metadata: list[Any]) -> list[ParsedBy]:
    """The `ParsedBy` markers of a field, also within an optional one."""
    inner = [item for part in getattr(annotation, "__args__", ()) for item in getattr(part, "__metadata__", ())]
    return [item for item in (*metadata, *inner) if isinstance(item, ParsedBy)]


@cache
def _adapter(settings: type[Settings], name: str) -> TypeAdapter[Any]:
    annotation = settings.model_fields[name].rebuild_annotation()
    return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False))


def _spellings(value: object) -> list[object]:
    """The forms in which a written value is tried: as it is, in lower case, and as a number such as 1e3."""
    if value is None or isinstance(value, list | dict):
        return [value]
    text = str(value)  # so that True is no number
    with suppress(ValueError):
        return [text, text.lower(), float(text)]
    return [text, text.lower()]


def _in_words(schema: dict[str, Any]) -> str:
    if "const" in schema or "enum" in schema:
        return " or ".join(schema.get("enum") or [schema["const"]])
    if schema["type"] not in ("integer", "number"):
        return {"boolean": "true or false", "string": "a name", "null": "null"}[schema["type"]]
    kind = "a whole number" if schema["type"] == "integer" else "a number"
    highest = schema.get("maximum", LARGEST_WHOLE_NUMBER)
    if "exclusiveMinimum" in schema:
        return f"{kind} above {schema['exclusiveMinimum']:.10g} and at most {highest:.10g}"
    if highest == LARGEST_WHOLE_NUMBER:
        return f"{kind} from {schema['minimum']:.10g} up to {highest}"
    return f"{kind} from {schema['minimum']:.10g} to {highest:.10g}"
