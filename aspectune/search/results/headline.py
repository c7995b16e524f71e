"""The few lines on one model that the terminal, the report, MLflow and the model card all begin with."""

import shlex
from pathlib import Path
from typing import NamedTuple

from aspectune.search.results.advice import what_would_help
from aspectune.search.results.right_answers import what_counts_as_right
from aspectune.search.results.summary import Best
from aspectune.search.state.folder import SweepFolder
from aspectune.units import format_latency, format_megabytes

SIZE_TOPIC = "Size"


class Line(NamedTuple):
    topic: str
    sentences: list[str]  # a command stands in backticks


def headline(folder: SweepFolder, best: Best) -> list[Line]:
    """With what only the folder's owner can use: where the model is, and what to run."""
    final, place = best.described_final, shown_path(folder.path)
    model = best.described.model
    where = str(shown_path(model)) if model else "It was not kept. `aspectune train` makes it from its config."
    lines = [
        *model_lines(best),
        Line("Where", [where]),
        Line("Time", [final.more_time] if final and final.more_time else []),
        Line("To improve", what_would_help(folder, best, shlex.quote(str(place)))),
        Line("Next", _next_commands(best, shlex.quote(str(place)))),
    ]
    return [line for line in lines if line.sentences]


def model_lines(best: Best) -> list[Line]:
    """How good the model is, and what it is."""
    lines = [
        Line("Score", _score(best)),
        Line("Test", _tests(best)),
        Line("Gain", [_gain(best)]),
        Line("Model", [_made_of(best)]),
        Line(SIZE_TOPIC, _size(best)),
        Line("Warning", _warnings(best)),
    ]
    return [line for line in lines if line.sentences]


def shown_path(path: Path) -> Path:
    """As a user would type it here."""
    return path.relative_to(Path.cwd()) if Path.cwd() in path.parents else path


def default_name(best: Best) -> str:
    return "the first config of your space" if best.has_own_space else "the default config"


def _score(best: Best) -> list[str]:
    right = what_counts_as_right(best.task, best.objective, best.held_out)
    if final := best.described_final:
        interval = f"95%: {final.estimate.low:.3f} to {final.estimate.high:.3f}"
        expectation = f"Expect {best.objective} {best.score:.3f} on new text of this kind ({interval})."
        return [expectation, f"That is measured {final.estimate.method}.", *right]
    return [
        f"It has {best.objective} {best.score:.3f} on dev. It was chosen there, so expect less on new text.",
        *right,
    ]


def _tests(best: Best) -> list[str]:
    sentences = []
    for name, scores in best.described.test.items():
        sentence = f"On {name} it has {best.objective} {scores[best.objective]:.3f}."
        default = best.default and best.default.test.get(name)
        if default and (best.described_final or not _has_default_config(best)):
            fewer = ", from fewer training texts" if _is_refitted(best) else ""
            sentence += f" The trial of {default_name(best)} has {default[best.objective]:.3f}{fewer}."
        sentences.append(sentence)
    return sentences


def _gain(best: Best) -> str:
    final, rival = best.described_final, f"one fine-tune of {default_name(best)}"
    if best.gain:
        noise = " That is within noise." if best.gain.is_within_noise else ""
        return f"{best.gain} over {rival}, {best.gain.method}.{noise}"
    if not _has_default_config(best):
        return f"It has met {rival} on no held-out texts{', so go by the test' if _has_tested_both(best) else ''}."
    if best.instead_of or not best.comparisons:
        return f"It is {rival}."
    if final and len(final.runs) > 1:
        return f"No config beat {default_name(best)}. It gains on one fine-tune only as a mean of several."
    return f"No config beat {default_name(best)}, and so it is as good as one fine-tune."


def _has_default_config(best: Best) -> bool:
    final = best.described_final
    if final and any(tried.kept for tried in final.tried):
        return any(tried.kept and tried.is_default for tried in final.tried)
    return best.default is not None and best.default.params == best.described.params


def _has_tested_both(best: Best) -> bool:
    return bool(best.default and best.default.test and best.described.test)


def _is_refitted(best: Best) -> bool:
    return best.described_final is not None and best.described_final.made_from == "refits"


def _made_of(best: Best) -> str:
    if final := best.described_final:
        return f"The final model is {', '.join(final.made_by)}."
    run = f"trial {best.trial}"
    if any(confirmed.trial == best.trial for confirmed in best.confirmed):
        run = f"the best rerun of {run}"
    return f"It is {Path(best.params.model).name}, from epoch {best.epoch} of {run}."


def _size(best: Best) -> list[str]:
    size, latency, final = best.described.size, best.described.latency, best.described_final
    if size is None or latency is None:
        return []
    return [size_in_words(size, latency, is_onnx=bool(final and final.format == "onnx"))]


def size_in_words(size: int, latency: float, *, is_onnx: bool) -> str:
    subject = "As ONNX it" if is_onnx else "It"
    return f"{subject} takes {format_megabytes(size)}, and {format_latency(latency)} for one text on a CPU."


def _warnings(best: Best) -> list[str]:
    final = best.described_final
    if final is None:
        return best.warnings
    warnings = [*(best.warnings if final.params == best.params else ()), *final.warnings]
    if final.winner != best.trial:
        warnings.append(f"The search has found a new winner since, trial {best.trial}. Run `aspectune finish` again.")
    return list(dict.fromkeys(warnings))


def _next_commands(best: Best, folder: str) -> list[str]:
    if best.instead_of:
        return [f"`aspectune export {folder} --trial {best.trial}` takes it away."] if best.model else []
    aspect = " --aspect food" if best.task == "pair-polarity" else ""
    commands = [
        f"`echo 'Some review' | aspectune predict {folder}{aspect}` tries it.",
        f"`aspectune export {folder}` puts it in a folder of its own.",
        f"`aspectune report {folder}` shows its errors.",
        f"`aspectune ui {folder}` compares the trials in MLflow.",
    ]
    if not best.has_ended:
        return [f"`aspectune resume {folder}` goes on with the sweep, unless it still runs.", *commands]
    if best.final:
        return commands
    return [f"`aspectune finish {folder}` makes a better model from these runs, and says what to expect.", *commands]
