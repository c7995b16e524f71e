"""The files of an ONNX model, and what its graph takes and gives.

The graph reads rows of one length, so it needs no padding. That of format 1 reads a single row. Each head has one
output, which is probabilities: for each row one line of them, or one for each token. Where characters are tagged,
each token has a line for each place in it. A model that reads its categories' names gives its encoder's states too,
from which `category_heads.py` answers for new categories.
"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, get_args

from aspectune.files import read_versioned, write_json

FORMAT = 2
GRAPH_FILE = "model.onnx"
WEIGHTS_FILE = "model.onnx.data"  # only where they are too large for the graph's own file
DESCRIPTION_FILE = "onnx.json"
HEADS_FILE = "heads.npz"  # only for a model that reads names: the heads' weights, with their name maps
TOKENIZER_FILE = "tokenizer.json"
IDS, SEGMENT_TYPES = "input_ids", "token_type_ids"  # the inputs; not every encoder has the second

Precision = Literal["int8", "int8 weights", "fp32"]
"""From the quickest to the most exact. With `int8 weights` the file is as small, and the arithmetic is in fp32."""

PRECISIONS: tuple[Precision, ...] = get_args(Precision)


@dataclass(frozen=True, kw_only=True)
class HeadDescription:
    per_word: bool
    gives_tags: bool  # then its output is the logarithm of the probabilities
    crf: tuple[list[float], list[list[float]], list[float]] | None  # the fields of `CrfScores`


@dataclass(frozen=True, kw_only=True)
class Description:
    heads: list[HeadDescription]
    unknown_token_id: int | None

    def write(self, folder: Path) -> None:
        write_json(folder / DESCRIPTION_FILE, {"format": FORMAT, **asdict(self)})


def read_description(folder: Path) -> Description:
    stored = read_versioned(folder / DESCRIPTION_FILE, FORMAT)
    heads = [HeadDescription(**head) for head in stored["heads"]]
    return Description(heads=heads, unknown_token_id=stored["unknown_token_id"])


def is_onnx(folder: Path) -> bool:
    return (folder / DESCRIPTION_FILE).is_file()
