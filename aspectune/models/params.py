"""The hyperparameters of one fine-tune."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Params:
    """The defaults are the GermEval paper's recipe. Stored configs rely on them: never change one."""

    model: str
    learning_rate: float = 5e-5
    batch_size: int = 32
    epochs: int = 4
    max_length: int = 256
    warmup: float = 0.0
    weight_decay: float = 0.0
    dropout: float = 0.1
    head_learning_rate: float | None = None  # None: the encoder's rate
    label_prior: bool = False
    class_weights: bool = False
    pooling: Literal["cls", "mean"] = "cls"
    threshold: float | Literal["fit"] = 0.5
    crf: bool = False
    undersample: float | None = None  # unrelated pairs per related one; None: all
    oversample: float = 0.0
