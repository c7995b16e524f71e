"""What the models of a chain are asked about: their own categories, the data's, or those that the user names."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from aspectune.data.document import NO_CATEGORY, Document, Opinion
from aspectune.data.spelling import folded
from aspectune.errors import InputError, brief, suggest
from aspectune.inference.predictor import Predictor
from aspectune.tasks.base import CLASSIFIES_GIVEN_ASPECTS, FINDS_ASPECTS, split_label
from aspectune.tasks.phrases import default_phrase
from aspectune.tasks.values import LabelSchema

log = logging.getLogger(__name__)

AskedAspects = Sequence[str] | Mapping[str, str | None]
"""Categories or their phrases; or categories, each with the user's own phrase."""


@dataclass(frozen=True, kw_only=True)
class Question:
    schemas: list[LabelSchema]  # one per stage
    categories: tuple[str, ...] = ()  # those that the user has named
    spellings: Mapping[str, str] = field(default_factory=dict)  # the model's own, for the data's categories
    takes_bare_targets: bool = True  # whether a target without a category can be classified
    ignores_opinions: bool = False  # those of the input
    with_probabilities: bool = False

    def given_aspects(self, document: Document) -> tuple[Opinion, ...]:
        """What a model is to classify in a document: its own opinions without their polarities, or else the user's."""
        if document.opinions is None or self.ignores_opinions:
            return tuple(map(Opinion, self.categories))
        if not self.takes_bare_targets and any(opinion.category == NO_CATEGORY for opinion in document.opinions):
            raise InputError(
                f"{document.location}: a target has no category, and the model has learnt no polarities of targets. "
                "Name its category, or train on data that has targets."
            )
        return tuple(
            replace(opinion, category=self.spellings.get(opinion.category, opinion.category), polarity=None)
            for opinion in document.opinions
        )


def known_names(stages: Sequence[Predictor]) -> list[str]:
    """The categories and polarities that the models know."""
    schemas = [stage.metadata.schema for stage in stages]
    labels = [label for schema in schemas for label in (*schema.labels, *schema.categories, *schema.text_polarities)]
    return [name for label in labels for name in (label, *split_label(label))]


def question_for(
    stages: Sequence[Predictor], categories_in_data: Collection[str], aspects: AskedAspects, data_name: str
) -> Question:
    """What to ask about data that has these categories: the user's `aspects`, if there are any."""
    by_folded = {folded(name): name for name in known_names(stages)}
    spellings = {name: by_folded.get(folded(name), name) for name in categories_in_data}
    dropped = {name for stage in stages for name in stage.metadata.preparation.drop}
    in_data = set(spellings.values()) - dropped
    schemas = [stage.task.examples.schema_for(stage.metadata.schema, in_data) for stage in stages]
    asked = _asked_categories(stages, aspects, in_data) if aspects else {}

    classifier = next((stage for stage in stages if stage.task.role == CLASSIFIES_GIVEN_ASPECTS), None)
    if classifier and not classifier.task.examples.is_paired:  # an opinions model, which knows categories only by name
        named = tuple(dict.fromkeys(by_folded.get(folded(name), name) for name in asked))
        _require_known(named or sorted(in_data), classifier.metadata.schema)
        takes_bare_targets = "polarities of spans" in classifier.metadata.schema.kinds
        return Question(schemas=schemas, categories=named, spellings=spellings, takes_bare_targets=takes_bare_targets)
    if asked:
        phrases = {category: phrase for category, phrase in asked.items() if phrase}
        schemas = [replace(schema, categories=tuple(asked), phrases=schema.phrases | phrases) for schema in schemas]
    for stage, schema in zip(stages, schemas, strict=True):
        if new := set(schema.categories) - set(stage.metadata.schema.categories):
            log.info("%s: %d of the %d categories are new to the model", data_name, len(new), len(schema.categories))
    return Question(schemas=schemas, categories=tuple(asked))


def _require_known(categories: Sequence[str], schema: LabelSchema) -> None:
    for category in categories:
        if category not in schema.categories:
            advice = suggest(category, schema.categories) if schema.categories else "It knows only targets."
            raise InputError(
                f"the model has not learnt the category {brief(category)}. {advice} "
                "List new categories with --categories FILE. If these are targets, pass --column target=NAME."
            )


def _asked_categories(stages: Sequence[Predictor], aspects: AskedAspects, in_data: set[str]) -> dict[str, str | None]:
    """The category that each of the user's aspects stands for, with the user's own phrase if it has one."""
    finders = [stage.task for stage in stages if stage.task.role in FINDS_ASPECTS]
    has_classifier = any(stage.task.role == CLASSIFIES_GIVEN_ASPECTS for stage in stages)
    can_be_asked = all(task.examples.is_paired for task in finders) if finders else has_classifier
    if not can_be_asked:
        raise InputError(
            "only pair models can be asked about aspects of your choice. "
            "Leave them out, or train the task pair-aspect or pair-combined."
        )
    given = aspects if isinstance(aspects, Mapping) else dict.fromkeys(aspects)
    if not all(isinstance(name, str) and name.strip() for name in given):
        raise InputError("an aspect has no name. Write a category or a phrase, such as 'rooms, cleanliness'.")
    schemas = [stage.metadata.schema for stage in stages]
    known = [*(category for schema in schemas for category in schema.categories), *sorted(in_data)]
    categories = {default_phrase(category): category for category in known}
    categories |= {phrase: category for schema in schemas for category, phrase in schema.phrases.items()}
    categories |= {category: category for category in known}
    return {categories.get(name, name): phrase for name, phrase in given.items()}
