"""A config: the hyperparameters of a fine-tune."""

from typing import Annotated, Any, Literal

from pydantic import Field

from aspectune.settings import LARGEST_WHOLE_NUMBER, Name, Settings
from aspectune.tasks.base import Task

_NULL_IS_A_VALUE: dict[str, Any] = {"nullable": True}

MAIN_SETTINGS = ("learning_rate", "batch_size", "epochs", "max_length")
ONLY_FOR_SOME_TASKS = ("pooling", "threshold", "crf", "category_names", "undersample", "oversample")
"""The settings that a task has only if it lists them in `extra_settings`."""


class Config(Settings):
    """The defaults are the GermEval paper's recipe. Stored configs rely on them, so never change one."""

    model: Name = Field(description="a Hugging Face name or a folder, with a fast tokenizer and no code of its own")
    learning_rate: float = Field(
        default=5e-5, gt=0, le=1, examples=["2e-5"], description="AdamW's peak rate; it decays linearly to zero"
    )
    batch_size: int = Field(default=32, ge=1, le=LARGEST_WHOLE_NUMBER, description="the examples in one optimiser step")
    epochs: int = Field(
        default=4,
        ge=1,
        le=LARGEST_WHOLE_NUMBER,
        description="passes over the data; a trial's score and model are its best one's",
    )
    max_length: int = Field(
        default=256, ge=8, le=LARGEST_WHOLE_NUMBER, description="the tokens that are read of a text"
    )
    warmup: float = Field(
        default=0.0, ge=0, le=0.99, examples=["0.1"], description="the share of the steps over which the rate rises"
    )
    weight_decay: float = Field(
        default=0.0, ge=0, le=1, examples=["0.01"], description="AdamW's weight decay; biases and norms have none"
    )
    dropout: float = Field(
        default=0.1, ge=0, le=0.99, examples=["0.1"], description="in the encoder and before the head"
    )
    head_learning_rate: Annotated[float, Field(gt=0, le=1)] | None = Field(
        default=None,
        examples=["1e-3"],
        json_schema_extra=_NULL_IS_A_VALUE,
        description="the head's own rate; null is the encoder's",
    )
    label_prior: bool = Field(default=False, description="start the head's bias at the labels' frequencies")
    class_weights: bool = Field(default=False, description="weigh each class by 1/count")
    adversarial: float = Field(
        default=0.0,
        ge=0,
        le=100,
        examples=["1"],
        description="learn each batch again with the word embeddings moved this far uphill, in twice the time",
    )
    pooling: Literal["cls", "mean"] = Field(
        default="cls",
        description="read the encoder's summary token, or the mean of all tokens; not for tasks with tags",
    )
    threshold: Annotated[float, Field(ge=0, le=1)] | Literal["fit", "auto"] = Field(
        default=0.5,
        description="the probability that an answer needs; `fit` chooses it on dev, and `auto` trusts a small dev less",
    )
    crf: bool = Field(default=False, description="for `opinions` and `targets`: decode with a CRF")
    category_names: bool = Field(
        default=False, description="for `opinions`: a category's weights come in part from its name or description"
    )
    undersample: Annotated[float, Field(gt=0, le=1e6)] | None = Field(
        default=None,
        examples=["4"],
        json_schema_extra=_NULL_IS_A_VALUE,
        description="unrelated pairs per related one, drawn afresh each epoch; null keeps all",
    )
    oversample: float = Field(
        default=0.0,
        ge=0,
        le=1,
        description="for `pair-polarity` and `pair-combined`: repeat each polarity up to this share of the commonest",
    )
    weak_epochs: int = Field(
        default=0,
        ge=0,
        le=LARGEST_WHOLE_NUMBER,
        description="passes over the weak labels, before those over your own; 0 leaves them out",
    )

    def to_json(self) -> dict[str, Any]:
        """The settings that were given, which in a sweep are those that apply to its task."""
        return self.model_dump(exclude_unset=True)


def settings_of(task: Task) -> list[str]:
    """The names of the hyperparameters that have an effect on this task."""
    return [name for name in Config.model_fields if name not in ONLY_FOR_SOME_TASKS or name in task.extra_settings]
