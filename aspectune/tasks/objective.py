"""The score that ranks epochs and trials: one of the task's own, or a user's function."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aspectune.data.document import Document
from aspectune.errors import InputError, SweepError, brief, cause
from aspectune.tasks.base import Task
from aspectune.tasks.metrics import LEARNT_TEXTS, PER_LABEL, Metrics
from aspectune.tasks.values import LabelSchema, Output

ScoreFunction = Callable[[Sequence[Document], Sequence[Document]], float]
"""A function of the predicted and the gold documents, in that order. Higher is better."""

_KEYS_OF_EVERY_TASK = ("f1", "f1_macro", "precision", "recall", PER_LABEL, LEARNT_TEXTS, "tasks")


@dataclass(frozen=True)
class Objective:
    name: str = "f1"
    function: ScoreFunction | None = None

    @classmethod
    def of_function(cls, function: ScoreFunction) -> "Objective":
        name = getattr(function, "__name__", "")
        if not callable(function) or not name.isidentifier():
            raise InputError(
                f"objective is {brief(function)}, and its score needs a name. "
                "Write a function with `def my_score(predicted, gold)`, and pass that."
            )
        return cls(name, function)

    def require_usable(self, task: Task, gold: Sequence[Document]) -> None:
        """Check that the score can be had on this gold, before any compute is spent."""
        if self.function is None:
            if self.name not in task.scorer.objectives_on(gold):
                choices = " or ".join(task.scorer.objectives_on(gold))
                raise InputError(f"search.objective: the dev data lacks the labels for {self.name}. Write {choices}.")
            return
        if self.name in (*_KEYS_OF_EVERY_TASK, *task.scorer.objectives):
            raise InputError(f"objective: '{self.name}' is a built-in score of '{task.name}'. Rename the function.")
        try:
            self.custom_scores(gold, gold)
        except SweepError as error:
            raise InputError(f"{error} It was tried with the gold documents as the predictions.") from error.__cause__

    def custom_scores(self, predicted: Sequence[Document], gold: Sequence[Document]) -> Metrics:
        """The function's score under its name; nothing for a built-in score."""
        if self.function is None:
            return {}
        try:
            score = float(self.function(list(predicted), list(gold)))
        except Exception as error:
            advice = "It must take the predicted and the gold documents, and return a number."
            raise SweepError(f"the objective {self.name} failed ({cause(error)}). {advice}") from error
        if not math.isfinite(score):
            raise SweepError(f"the objective {self.name} returned {score}. It must return a finite number.")
        return {self.name: score}


def score_outputs(
    task: Task, outputs: Sequence[Output], gold: Sequence[Document], schema: LabelSchema, objective: Objective
) -> Metrics:
    """All scores of a model's outputs: the task's, and the user's own if there is one."""
    predicted = task.decoder.decode_all(gold, outputs, schema)
    return {
        **task.scorer.score(predicted, gold),
        **task.scorer.score_raw_outputs(outputs, gold, schema),
        **objective.custom_scores(predicted, gold),
    }
