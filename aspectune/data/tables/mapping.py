"""The user's paths, packed offsets and columns per polarity, turned into plain columns."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from statistics import mode
from typing import Any

from aspectune.data.labels import is_truth, read_truth
from aspectune.data.origin import Origin
from aspectune.data.read_options import POLARITY_ROLES, RoleNames
from aspectune.data.tables import contents
from aspectune.data.tables.cells import cell_text, structure
from aspectune.data.tables.columns import MAPPED
from aspectune.data.tables.counting import numbers_in
from aspectune.data.tables.draft import listed
from aspectune.data.tables.paths import CellPath, Place, parse_path
from aspectune.data.tables.picks import OPINION_PARTS, completed
from aspectune.data.tables.survey import Field, Survey, per_word
from aspectune.data.tables.table import Row, Table, plain_name
from aspectune.data.tables.target_cells import values_in
from aspectune.errors import InputError, brief, suggest


def mapped(origin: Origin, table: Table) -> Table:
    """Afterwards `origin.options` names only columns, under the roles that `choose` knows."""
    mapping = _Mapping(origin, table)
    mapping.apply()
    origin.options = replace(origin.options, columns=mapping.given)
    return mapping.result()


class _Mapping:
    def __init__(self, origin: Origin, table: Table) -> None:
        self.origin, self.table, self.names = origin, table, list(map(str, table.header.cells))
        self.given = {role: self._with_commas(written) for role, written in origin.options.columns.items()}
        self.added: dict[str, Sequence[Any]] = {}
        self.used_up: set[int] = set()

    def apply(self) -> None:
        if self._has_plural_parts():
            self._join_parts()
        if self.given.get("polarity") and self._has_a_polarity_per_word():
            self._mark_words()
        if self.given.get("offsets"):
            self._unpack_offsets()
        if any(self.given.get(role) for role in POLARITY_ROLES):
            self._gather_polarities()
        for role in ("offsets", *POLARITY_ROLES):
            self.given.pop(role, None)
        for role, named in self.given.items():
            for name in named:
                if name not in self.added and ((path := self._path(role, name)).steps or path.is_plural):
                    self.added[name] = self._column(path)

    def result(self) -> Table:
        if not self.added:
            return self.table
        named = {plain_name(name) for names in self.given.values() for name in names if name not in self.added}
        kept = [n for n, name in enumerate(self.names) if n not in self.used_up or plain_name(name) in named]
        rows = [
            Row(line, [*(cells[index] for index in kept), *more])
            for (line, cells), *more in zip(self.table.rows, *self.added.values(), strict=True)
        ]
        return Table(Row(self.table.header.line, [*(self.names[index] for index in kept), *self.added]), rows)

    def _with_commas(self, parts: tuple[str, ...]) -> tuple[str, ...]:
        """A list of names is written with commas, which a name may hold too."""
        by_plain_name = {plain_name(name): name for name in self.names if "," in name}
        for count in range(min(len(parts), 10) if by_plain_name else 0, 1, -1):
            for first in range(len(parts) - count + 1):
                if name := by_plain_name.get(plain_name(",".join(parts[first : first + count]))):
                    return self._with_commas((*parts[:first], name, *parts[first + count :]))
        return parts

    def _path(self, role: str, written: str) -> CellPath:
        path = parse_path(written, self.names)
        if path is None and plain_name(written) in (plain := list(map(plain_name, self.names))):
            path = CellPath({(): plain.index(plain_name(written))}, ())
        is_settled = "columns" in self.origin.decisions  # a later file may have nothing there
        if path is None or (path.steps and not is_settled and not any(map(path.values, self.table.rows))):
            advice = suggest(written, [field.path for field in Survey(self.table).fields])
            raise self.origin.error(self.table.header.line, f"no column {brief(written)} for the {role}. {advice}")
        return path

    def _column(self, path: CellPath) -> list[Any]:
        self.used_up.update(path.columns.values())
        by_row = (list(path.values(row).values()) for row in self.table.rows)
        return [values if path.is_plural else next(iter(values), None) for values in by_row]

    def _parts(self, given: RoleNames) -> dict[str, CellPath]:
        return {role: self._path(role, given[role][0]) for role in OPINION_PARTS if given.get(role)}

    def _has_plural_parts(self) -> bool:
        return any(path.is_plural for path in self._parts(self.given).values())

    def _join_parts(self) -> None:
        """An opinion for each place in the lists."""
        survey = Survey(self.table, self._text_name)
        given = self.origin.settle("parts", lambda: completed(survey, self.given))
        parts = self._parts(given)
        self.origin.column_roles = "; ".join(f"{role}: {given[role][0]!r}" for role in parts)
        if others := survey.fields_beside([given[role][0] for role in parts]):
            self.origin.column_roles += f"; fields not used: {listed([field.path for field in others])}"
        if "polarity" in parts and not parts["polarity"].is_plural:  # the text's, as beside any list of labels
            del parts["polarity"]
        self.used_up.update(index for path in parts.values() for index in path.columns.values())
        self._add_opinions([self._opinions(row, parts) for row in self.table.rows])
        self.given |= dict.fromkeys(("category", "target", "start", "end", "offsets"), ())
        if "polarity" in parts:
            self.given.pop("polarity", None)

    def _opinions(self, row: Row, parts: dict[str, CellPath]) -> list[dict[str, Any]] | InputError:
        values = {role: path.values(row) for role, path in parts.items()}
        side_by_side = {len(values[role]) for role, path in parts.items() if path.steps == ("[]",)} - {0}
        if len(side_by_side) > 1:
            return self.origin.error(row.line, "lists of different lengths stand side by side. Mend the row.")
        places = dict.fromkeys(place for found in values.values() for place in found if place)
        outer = {place[:length] for place in places for length in range(len(place))}
        opinions = []
        for place in (place for place in places if place not in outer):
            opinion = {role: _value_at(place, found) for role, found in values.items()}
            if numbers := numbers_in(opinion.pop("offsets", "")):
                opinion |= {"start": numbers[0], "end": numbers[-1]}
            if parts.keys() == {"polarity"} or any(
                contents.term_text(opinion.get(role) or "") for role in ("category", "target", "end")
            ):
                opinions.append(opinion)
            elif cell_text(opinion.get("polarity")):
                self.origin.repairs.add(row.line, "polarity without a term or a category left out")
        return opinions

    def _add_opinions(self, cells: Sequence[Any]) -> None:
        self.added[MAPPED] = cells
        self.given["labels"] = (*self.given.get("labels", ()), MAPPED)

    def _unpack_offsets(self) -> None:
        (name,) = self.given["offsets"]
        by_row = list(map(numbers_in, self._column(self._path("offsets", name))))
        are_lists = any(len(numbers) > 2 for numbers in by_row)
        for first, role in enumerate(("start", "end")):
            lists = [numbers[first::2] or numbers for numbers in by_row]
            self.added[f"{name} ({role})"] = lists if are_lists else [next(iter(own), None) for own in lists]
            self.given[role] = (f"{name} ({role})",)

    @cached_property
    def _text_name(self) -> str:
        likeliest = self.given.get("text") or [field.path for field in Survey(self.table).likely_texts()]
        return next(iter(likeliest), "text")

    def _texts(self) -> list[str]:
        self.given["text"] = (self._text_name,)
        return [contents.text_in(cell) for cell in self._column(self._path("text", self._text_name))]

    def _has_a_polarity_per_word(self) -> bool:
        field = Field(Survey(self.table, self._text_name), self.given["polarity"][0])
        return field.has_a_value_per_word and field.is_numeric

    def _mark_words(self) -> None:
        """The commonest code is that of words outside any target, and a run of another is one target."""
        (name,) = self.given.pop("polarity")
        self.origin.column_roles = f"polarity of each word: {name!r}"
        by_row = list(map(per_word, self._column(self._path("polarity", name))))
        outside = self.origin.settle("outside", lambda: mode(code for codes in by_row for code in codes))
        cells: list[Any] = []
        for row, text, codes in zip(self.table.rows, self._texts(), by_row, strict=True):
            words = list(re.finditer(r"\S+", text))
            if len(words) != len(codes):
                cells.append(self.origin.error(row.line, f"{len(codes)} polarities for {len(words)} words. Mend it."))
                continue
            runs = ((code, list(run)) for code, run in groupby(range(len(codes)), codes.__getitem__) if code != outside)
            spans = ((code, words[run[0]].start(), words[run[-1]].end()) for code, run in runs)
            cells.append([{"polarity": code, "start": start, "end": end} for code, start, end in spans])
        self._add_opinions(cells)

    def _gather_polarities(self) -> None:
        """The columns name what is praised or blamed; or else they are ticked."""
        named = {role: self.given[role][0] for role in POLARITY_ROLES if self.given.get(role)}
        columns = {role: self._column(self._path(role, name)) for role, name in named.items()}
        self.origin.column_roles = "; ".join(f"{role}: {name!r}" for role, name in named.items())
        by_row = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
        if all(is_truth(cell_text(cell) or "0") for cells in columns.values() for cell in cells):
            ticked = (
                [role for role in own if read_truth(self.origin, 0, role, cell_text(own[role]))] for own in by_row
            )
            self.added["(polarity)"] = ["conflict" if len(roles) > 1 else "".join(roles) for roles in ticked]
            self.given["polarity"] = ("(polarity)",)
            return
        texts = self._texts()
        separator = self.origin.options.separator
        said = [
            [(name, role) for role, cell in own.items() for name in values_in(cell, text, separator)]
            for own, text in zip(by_row, texts, strict=True)
        ]
        quotes = contents.Quotes((name, text) for own, text in zip(said, texts, strict=True) for name, _ in own)
        are_terms = quotes.mostly or (quotes.share > 0.5 and 2 * quotes.distinct > quotes.count)
        part = self.origin.settle("named part", lambda: "target" if are_terms else "category")
        self._add_opinions([[{part: name, "polarity": role} for name, role in own] for own in said])


def _value_at(place: Place, found: dict[Place, Any]) -> Any:
    """A value of an outer list goes with each opinion inside it."""
    value = next((found[place[:length]] for length in range(len(place), -1, -1) if place[:length] in found), None)
    held = structure(value)
    return held if isinstance(held, list | tuple) else value
