"""Everything that a sweep file names, read and checked before any compute is spent."""

import logging
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from aspectune.data.copies import copy_key
from aspectune.data.document import Document, categories_in
from aspectune.data.read import file_reader
from aspectune.models.config import Config
from aspectune.models.encoder import BYTES_PER_WEIGHT, Encoder, load_tokenizer, resolve
from aspectune.models.tokens import TokenRow, seen_ids, tokenize
from aspectune.planning.splits import FileRecord, ReadFile, Splits, read_files, record_of, split_files
from aspectune.planning.training_data import TrainingData
from aspectune.planning.weak_labels import without_texts_of
from aspectune.spaces import defaults
from aspectune.spaces.dimensions import Choice, Space, searched_by_user
from aspectune.spaces.spec import DEFAULT_TRIALS, SweepSpec
from aspectune.tasks.base import Task
from aspectune.tasks.objective import Objective
from aspectune.tasks.values import LabelSchema

log = logging.getLogger(__name__)

_MOST_UNLABELLED = 3000  # that a teacher labels
_FEW_TRIALS = 10


@dataclass(frozen=True)
class TokenCounts:
    """The sizes of the data in one encoder's tokens."""

    train_lengths: list[int]  # of each row, descending
    dev_lengths: list[int]
    distinct_ids: int  # in the training rows

    @property
    def longest(self) -> int:
        return max(self.train_lengths[0], *self.dev_lengths)


@dataclass(frozen=True, kw_only=True)
class Inputs:
    data: TrainingData
    tests: dict[str, list[Document]]
    weak: list[Document]
    files: list[FileRecord]  # in the order of `DataSettings.files`
    objective: Objective
    encoders: dict[str, Encoder]
    token_counts: dict[str, TokenCounts]  # by encoder
    spaces: dict[str, Space]  # by encoder, with the defaults filled in
    given: Space  # what of them is not by default

    @property
    def task(self) -> Task:
        return self.data.task

    @property
    def schema(self) -> LabelSchema:
        return self.data.schema

    @property
    def networks_per_run(self) -> int:
        return len(self.task.parts(self.schema)) or 1

    @property
    def model_bytes(self) -> int:
        """The size of the largest saved model."""
        return max(map(self.model_bytes_of, self.encoders))

    def model_bytes_of(self, encoder_name: str) -> int:
        return BYTES_PER_WEIGHT * self.networks_per_run * self.encoders[encoder_name].parameters

    def with_unlabelled(self, texts: Sequence[str]) -> "Inputs":
        """With those of the texts that are in no labelled file, each once. Of very many, a sample is taken."""
        distinct = {copy_key(text): text for text in texts}.values()
        documents = [Document(number, text) for number, text in enumerate(distinct, 1)]
        new = without_texts_of(chain(self.data.labelled, *self.tests.values()), documents) if texts else []
        used = random.Random(0).sample(new, _MOST_UNLABELLED) if len(new) > _MOST_UNLABELLED else new
        if texts:
            log.info("Of %d unlabelled texts, %d are new. A teacher would label %d", len(texts), len(new), len(used))
        return replace(self, data=replace(self.data, unlabelled=used))

    def usual_config(self, encoder_name: str, weak_count: int) -> Config:
        """An encoder's default config after this many weak texts, which may be none."""
        given = {name: dimension for name, dimension in self.given.items() if name != "weak_epochs"}
        if weak_count and "weak_epochs" in self.given and (most := self.given["weak_epochs"].landmarks()[-1]):
            given["weak_epochs"] = Choice((most,))
        return defaults.centre(self.space_for(encoder_name, weak_count, given))

    def space_for(self, encoder_name: str, weak_count: int, given: Space) -> Space:
        """An encoder's full space after this many weak texts."""
        encoder = self.encoders[encoder_name]
        if weak_count:
            given = {"weak_epochs": Choice((defaults.usual_weak_epochs(self.task, encoder, weak_count),)), **given}

        def examples_per_epoch(config: Config) -> float:
            row_count = len(self.token_counts[encoder_name].train_lengths)
            return row_count * self.data.passes_per_epoch(config.undersample, config.oversample)

        longest = max(counts.longest for counts in self.token_counts.values())
        lengths = defaults.default_lengths(list(self.encoders.values()), longest)
        return defaults.full_space(self.task, encoder, lengths, given, examples_per_epoch, len(self.data.train))


def read_inputs(
    spec: SweepSpec,
    objective: Objective | None = None,
    *,
    find_encoder: Callable[[str], Encoder] = resolve,
    read_file: ReadFile | None = None,
) -> Inputs:
    """Read the data, fetch the encoders and complete their spaces. `objective` is the user's function, if any."""
    objective = spec.search.objective_with(objective)
    files = read_files(spec, read_file or file_reader(spec.data.read_options))
    records = [record_of(path, files[path]) for path in spec.data.files]
    return inputs_of(spec, split_files(spec, files), records, objective, find_encoder)


def inputs_of(
    spec: SweepSpec,
    splits: Splits,
    files: list[FileRecord],
    objective: Objective,
    find_encoder: Callable[[str], Encoder],
) -> Inputs:
    """The same for data that has been read."""
    data = splits.data
    objective.require_usable(data.task, data.dev)

    encoders = {name: find_encoder(name) for name in spec.encoder_names}
    token_counts = {name: _count_tokens(encoder, data) for name, encoder in encoders.items()}
    idle: Space = {
        name: Choice((Config.model_fields[name].default,)) for name in data.task.examples.idle_settings(data.schema)
    }
    inputs = Inputs(
        data=data,
        tests=splits.tests,
        weak=splits.weak,
        files=files,
        objective=objective,
        encoders=encoders,
        token_counts=token_counts,
        spaces={},
        given=idle | spec.space,
    )
    spaces = {name: inputs.space_for(name, len(splits.weak), inputs.given) for name in encoders}
    if spec.search.sampler == "grid":
        spaces = {name: defaults.grid_space(space, spec.space) for name, space in spaces.items()}
    return replace(inputs, spaces=spaces)


def baseline_of(spec: SweepSpec, inputs: Inputs) -> Config | None:
    """The paper's recipe, if it is to run. Unasked, it takes none of a few trials from the user's own lists."""
    recipe = defaults.baseline(inputs.task, inputs.encoders[spec.encoder_names[0]], spec.space)
    if spec.baseline is not None:
        return recipe if spec.baseline else None
    is_outside = any(getattr(recipe, name) not in own for name, own in searched_by_user(spec.space).items())
    return None if is_outside and (spec.budget.trials or DEFAULT_TRIALS) <= _FEW_TRIALS else recipe


def _count_tokens(encoder: Encoder, data: TrainingData) -> TokenCounts:
    tokenizer, examples = load_tokenizer(encoder.folder), data.task.examples
    limit = encoder.max_length + 1  # so that a text that is cut differs from one that just fits

    def rows(documents: Sequence[Document], asked: LabelSchema, *, may_cut: bool) -> list[TokenRow]:
        built = [examples.example(document, asked) for document in documents]
        return list(chain.from_iterable(tokenize(tokenizer, built, limit, may_cut=may_cut)))

    train = rows(data.train, data.schema, may_cut=True)
    dev = rows(data.dev, examples.schema_for(data.schema, categories_in(data.dev)), may_cut=False)
    return TokenCounts(sorted(map(len, train), reverse=True), [len(row) for row in dev], len(seen_ids(train)))
