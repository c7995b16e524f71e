"""The sweep file's `data` section: the files, and how they are read and prepared."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import Field

from aspectune.data.prepare import Preparation
from aspectune.data.read_options import ReadOptions
from aspectune.errors import brief
from aspectune.settings import Name, Settings
from aspectune.spaces.categories import parse_categories
from aspectune.spaces.entries import Entry
from aspectune.spaces.overrides import Override
from aspectune.spaces.read_settings import PARSERS, data_section


class DataSettings(Settings):
    train: tuple[Path, ...] = Field(default=(), description="a file or a list of files, relative to the sweep file")
    dev: tuple[Path, ...] = Field(default=(), description="the same; without it, a dev set is held out of train")
    test: dict[str, Path] = Field(
        default={}, description="a file, a list, or `NAME: FILE` for each; a single one is named `test`"
    )
    weak: tuple[Path, ...] = Field(default=(), description="model-labelled files, which are learnt and never scored on")
    phrases: dict[str, str] = Field(default={}, description="for pair tasks, `CATEGORY: your own phrase`")
    categories: dict[str, str | None] = Field(
        default={}, description="a file, a list, or `CATEGORY: its description`; a category needs no example"
    )
    columns: dict[str, tuple[str, ...]] = Field(
        default={}, description="`ROLE: NAME` for a table's columns or nested fields"
    )
    sheet: Name | None = Field(default=None, description="the sheet of an XLSX file")
    delimiter: Literal[",", ";", "|", "tab"] | None = Field(
        default=None, description="the mark between the cells of a CSV file"
    )
    separator: str | None = Field(default=None, description="the mark between the labels in a cell")
    encoding: str | None = Field(
        default=None, description="of text files that are not in UTF-8, UTF-16 or Windows-1252"
    )
    skip_bad_rows: bool = Field(default=False, description="leave out a few labelled rows that cannot be read")
    level: Literal["sentence", "text"] = Field(default="sentence", description="`text` joins each review's sentences")
    drop: tuple[str, ...] = Field(
        default=(), description="categories, polarities or `category:polarity` labels to remove"
    )
    only_with_spans: bool = Field(default=False, description="keep only the documents that have a span")
    unseen_aspects: bool = Field(default=False, description="stands in stored sweep files; a new sweep ignores it")

    @property
    def files(self) -> tuple[Path, ...]:
        return (*self.gold_files, *self.weak)

    @property
    def gold_files(self) -> tuple[Path, ...]:
        return (*self.train, *self.dev, *self.test.values())

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(**{key: getattr(self, key) for key in PARSERS})

    @property
    def preparation(self) -> Preparation:
        return Preparation(self.level, self.drop, self.only_with_spans)

    def with_files_at(self, paths: dict[Path, Path]) -> "DataSettings":
        """The same settings, with some of the files at other paths."""
        return self.replace(
            train=tuple(paths.get(path, path) for path in self.train),
            dev=tuple(paths.get(path, path) for path in self.dev),
            test={name: paths.get(path, path) for name, path in self.test.items()},
            weak=tuple(paths.get(path, path) for path in self.weak),
        )


def parse_data(section: Entry) -> DataSettings:
    return section.as_settings(
        DataSettings,
        train=_paths,
        dev=_paths,
        test=_test_files,
        weak=_paths,
        phrases=_phrases,
        categories=parse_categories,
        **PARSERS,
    )


def data_settings_of(overrides: Iterable[Override]) -> DataSettings:
    return parse_data(data_section(overrides))


def _paths(entry: Entry) -> tuple[Path, ...]:
    return tuple(item.as_path() for item in entry.as_list())


def _test_files(entry: Entry) -> dict[str, Path]:
    if isinstance(entry.value, dict):
        return {name: child.as_path() for name, child in entry.value.items()}
    paths = _paths(entry)
    named = {"test": paths[0]} if len(paths) == 1 else {path.stem: path for path in paths}
    if len(named) < len(paths):
        raise entry.error("two test files share a name. Name each: --set data.test.NAME=FILE.")
    return named


def _phrases(entry: Entry) -> dict[str, str]:
    if not isinstance(entry.value, dict):
        raise entry.error(f"{entry.key} is {brief(entry.plain())}. Write `CATEGORY: its phrase` for each.")
    return {category: child.as_name() for category, child in entry.value.items()}
