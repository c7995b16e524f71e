"""What runs a saved model's network. Tokenising before it and decoding after it are the same for every engine."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from aspectune.models.category_names import Vectors
from aspectune.models.head_rows import HeadWeights
from aspectune.models.tokens import TokenRow
from aspectune.tasks.values import LabelSchema, Output


class Engine(ABC):
    tokenizer: Any  # for `models.tokens.tokenize`
    calls_at_once = 1  # with two, the cores run one call's network while Python decodes the other's outputs

    @abstractmethod
    def infer(self, examples: Sequence[Sequence[TokenRow]]) -> list[list[Output]]:
        """For each head, its output for each example."""

    @abstractmethod
    def mean_states(self, rows: Sequence[TokenRow]) -> Vectors:
        """The mean of the encoder's states for each row."""

    @abstractmethod
    def head_weights(self) -> HeadWeights:
        """The stored weights of the heads, with their name maps."""

    @abstractmethod
    def with_heads(self, weights: HeadWeights, schema: LabelSchema) -> "Engine":
        """The same encoder under heads for other categories."""

    def load_part(self, number: int) -> None:
        """Go on with another of the networks of a task that has one per label."""
        raise NotImplementedError
