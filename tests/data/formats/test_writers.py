"""The submission formats."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aspectune.data.document import Document, Opinion
from aspectune.data.formats.writers import WRITERS
from aspectune.data.read import read_labelled

TEXT = "the very late train was full"


def document(*opinions, id=1, text=TEXT, **fields):
    return Document(id, text, opinions=tuple(Opinion(*opinion) for opinion in opinions), **fields)


@pytest.mark.parametrize("name", ["germeval-xml", "semeval-xml", "germeval-tsv", "jsonl"])
@given(text=st.text("a <&>\"'😊ü\t\r\n\x01\u2028]", max_size=20), data=st.data())
def test_what_is_written_reads_back(tmp_path_factory, name, text, data):
    start = data.draw(st.integers(0, len(text)))
    text = text[:start] + "<b>" + text[start:]
    found = document(["A&B", "negative", start, start + 3], ["C", "neutral"], id='"1', text=text, relevant=True)
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes("\n".join(WRITERS[name]([(found, found)])).encode())
    if name == "germeval-tsv":
        found = replace(found, opinions=(Opinion("A&B", "negative"), Opinion("C", "neutral")))
    blanked = {"jsonl": "", "germeval-tsv": "\t\r\n\u2028"}.get(name, "\x01")
    (read,) = read_labelled(path).documents
    assert replace(read, group=None) == replace(found, text="".join(" " if c in blanked else c for c in text))


def test_semeval_xml_keeps_reviews_and_their_level(tmp_path):
    documents = [
        document(["A", "neutral"], id="r:0", group="r", relevant=True),
        document(id="r:1", group="r", relevant=False),
        document(["A", "conflict"], id="s", group="s", relevant=True),
    ]
    (tmp_path / "out").write_text("\n".join(WRITERS["semeval-xml"](zip(documents, documents, strict=True))))
    assert read_labelled(tmp_path / "out").documents == documents
