"""Finding out whether the CUDA cards that torch counts can be used.

torch also counts a card whose driver is too old, or for which it has no kernels. Only an operation shows that.
This file imports nothing of ours, so that it can run as a script, also on a node that lacks Aspectune.
"""

import gc
import json
import subprocess
import sys
from pathlib import Path
from typing import TypedDict

_BUSY = ("out of memory", "busy or unavailable")  # another program has the card for now
_SURVEY_SECONDS = 120
_FIRST_GENERATION_WITH_BF16 = 8


class Card(TypedDict):
    memory: int
    has_bf16: bool
    fault: str | None  # why it cannot be used


def inspect_card(index: int) -> Card:
    """Try one operation on a card, in this process."""
    import torch

    memory, has_bf16 = 0, False
    try:
        properties = torch.cuda.get_device_properties(index)
        memory, has_bf16 = properties.total_memory, properties.major >= _FIRST_GENERATION_WITH_BF16
        torch.ones(1, device=f"cuda:{index}").add(1).item()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        if not memory or not any(phrase in str(error) for phrase in _BUSY):
            return Card(memory=memory, has_bf16=has_bf16, fault=str(error).strip().partition("\n")[0])
    return Card(memory=memory, has_bf16=has_bf16, fault=None)


def release_cards() -> None:
    """Hand back the GPU memory that this process no longer uses, as later trials plan with the whole card."""
    import torch

    if torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()


def survey_script() -> str:
    """A Python program that prints every `Card` as JSON."""
    return Path(__file__).read_text(encoding="utf-8")


def survey_cards() -> list[Card]:
    """Inspect every card from a process of its own.

    An operation leaves a CUDA context, which would take memory from the trials, or a whole card in exclusive mode.
    """
    import torch

    if not torch.cuda.device_count():
        return []
    try:
        done = subprocess.run(
            [sys.executable, "-c", survey_script()], capture_output=True, text=True, timeout=_SURVEY_SECONDS
        )
    except subprocess.TimeoutExpired:
        return [Card(memory=0, has_bf16=False, fault=f"it did not answer within {_SURVEY_SECONDS} seconds")]
    return read_survey(done.stdout, done.returncode)


def read_survey(output: str, exit_code: int) -> list[Card]:
    if exit_code:
        return [Card(memory=0, has_bf16=False, fault=f"trying it crashed Python with code {exit_code}")]
    cards: list[Card] = json.loads(output.splitlines()[-1])
    return cards


def fault_message(cards: list[Card], where: str) -> str | None:
    """What to tell the user, if any of these cards cannot be used."""
    for index, card in enumerate(cards):
        if card["fault"]:
            return (
                f"GPU {index} of {where} cannot be used ({card['fault']}). Update its driver, or install a build of "
                "torch that supports the card. To leave it out, set CUDA_VISIBLE_DEVICES; "
                "to train on CPUs, pass --set resources.gpus=0."
            )
    return None


if __name__ == "__main__":
    import torch

    sys.stdout.write(json.dumps([inspect_card(index) for index in range(torch.cuda.device_count())]))
