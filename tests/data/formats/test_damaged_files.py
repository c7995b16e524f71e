"""A small file of every format, whole and damaged at random."""

import json
import random
import re
from contextlib import suppress

import pytest
from helpers import ROOT, read
from sample_files import SHAPES, as_csv, as_parquet, as_xlsx, germeval
from test_exports import EXPORTS, TEXT

from aspectune import InputError
from aspectune.data.formats import FORMATS

CASES = ("dollar-t.apc", "three-columns.atepc", "numbered-blocks.txt", "triples.jsonl", "parallel-lists.csv")
SEEDS = {
    **EXPORTS,
    **{name: as_csv(rows) for name, rows in SHAPES.items()},
    "XLSX": as_xlsx(SHAPES["a row per text"]),
    "Parquet": as_parquet(SHAPES["a row per text"]),
    "XML": germeval("Zug zu spät", target="Zug", from_=0, to=3),
    "SemEval": "<Reviews><Review><sentences><sentence><text>a</text></sentence></sentences></Review></Reviews>",
    "SemEval-2014": "<sentences><sentence><text>a</text></sentence></sentences>",
    "other XML": '<all><one><text>A pie</text><tags><tag term="pie" polarity="neg"/></tags></one></all>',
    "nested": (ROOT / "tests" / "cases" / "target-pair.json").read_text(),
    "TSV": "a\tx\ttrue\tneutral\tA:negative\n",
    "JSON Lines": json.dumps({"text": TEXT, "opinions": [{"category": "food", "start": 7, "end": 11}]}),
    "tuples": "The soup was cold.####[['soup', 'food', 'negative', 'cold']]\nGood tea####[([1], [0], 'POS')]",
    **{name: (ROOT / "tests" / "cases" / name).read_text() for name in CASES},
    "ACOS": "the soup was cold\t1,2 FOOD#QUALITY 0 3,4\t-1,-1 RESTAURANT#GENERAL 0 -1,-1",
}
PIECES = [
    *(bytes([byte]) for byte in b'\0\xff\n\t",;:[]{}<>&-9 '),
    b"null",
    b"[]",
    b"{}",
    b"\\ud83d",
    b"1e999",
    b"\n\n",
]


def test_every_format_recognises_one_of_the_seeds():
    assert {read(seed).format_name for seed in SEEDS.values()} == {format.name for format in FORMATS}


@pytest.mark.parametrize("name", SEEDS)
def test_a_damaged_file_gives_documents_or_a_clear_error(name, caplog):
    seed, generator = SEEDS[name], random.Random(name)
    for _ in range(150):
        content = bytearray(seed if isinstance(seed, bytes) else seed.encode())
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(len(content) + 1)
            content[start : start + generator.choice([0, 1, 4, 30])] = generator.choice([b"", *PIECES])
        with suppress(InputError):
            for document in read(bytes(content)).documents:
                assert all(
                    o.start is None or 0 <= o.start < o.end <= len(document.text) for o in document.opinions or ()
                )
    assert not re.search("[\ud800-\udfff]", caplog.text)
