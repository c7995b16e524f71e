"""A model's outputs on many texts as bytes, without a pickle. They hold no text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import numpy as safetensors

from aspectune.tasks.values import Output

_AUXILIARY, _COUNTS = "further.", ".counts"


def pack_outputs(outputs: Sequence[Output]) -> bytes:
    parts: dict[str, list[NDArray[Any]]] = {
        "probabilities": [output.probabilities for output in outputs],
        "tags": [np.array(output.tags, np.int32) for output in outputs],
        **{_AUXILIARY + name: [output.auxiliary[name] for output in outputs] for name in outputs[0].auxiliary},
    }
    joined = {name: np.ascontiguousarray(np.concatenate(arrays)) for name, arrays in parts.items()}
    counts = {name + _COUNTS: np.array(list(map(len, arrays))) for name, arrays in parts.items()}
    return safetensors.save(joined | counts)


def unpack_outputs(packed: bytes) -> list[Output]:
    stored = safetensors.load(packed)
    names = sorted(name for name in stored if not name.endswith(_COUNTS))
    parts = {name: np.split(stored[name], np.cumsum(stored[name + _COUNTS])[:-1]) for name in names}
    auxiliary = [name for name in names if name.startswith(_AUXILIARY)]
    return [
        Output(probabilities, tags.tolist(), {name.removeprefix(_AUXILIARY): parts[name][index] for name in auxiliary})
        for index, (probabilities, tags) in enumerate(zip(parts["probabilities"], parts["tags"], strict=True))
    ]
