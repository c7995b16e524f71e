import csv
import io
import json
import subprocess

import pytest
from helpers import COMMAND, ROOT, sample

import aspectune
from aspectune.cli import predict_file
from aspectune.data.formats.table_writers import RowLayout, rows_of

MODEL = ROOT / "tests" / "stored" / "onnx-1" / "model"
TEXTS = [document.text for document in sample("train")[:6]]


def piped(*flags):
    return subprocess.Popen(
        [*COMMAND, "predict", MODEL, *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    )


@pytest.mark.parametrize("write", [str, lambda text: json.dumps({"text": text})], ids=["plain", "JSON Lines"])
def test_each_piped_line_is_answered_before_the_next_is_sent(write):
    with piped() as process:
        for text, expected in zip(TEXTS, aspectune.load(MODEL).predict(TEXTS), strict=True):
            process.stdin.write(f"{write(text)}\n".encode())
            assert json.loads(process.stdout.readline()) == expected
        assert (process.communicate()[0], process.returncode) == (b"", 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_table_that_comes_with_a_pause_is_read_whole(encoding):
    content = 'stars,text\n5,"Tasty\nsoup"\n1,Rude waiter\n'.encode(encoding)
    with piped() as process:
        process.stdin.write(content[: len(content) // 2])
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.5)
        lines = process.communicate(content[len(content) // 2 :])[0].splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["Tasty\nsoup", "Rude waiter"]


def test_a_row_for_each_opinion(cli, tmp_path):
    texts = [*TEXTS, ""]
    with (tmp_path / "in.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("shop", "text"), *(("=A1", text) for text in texts)])
    rows = list(csv.DictReader(io.StringIO(cli("predict", MODEL, tmp_path / "in.csv", "--per-opinion")[1])))
    records = aspectune.load(MODEL).predict(texts)
    expected = [
        (
            "'=A1",
            record["text"],
            opinion.get("category", ""),
            record["text"][opinion.get("start", 0) : opinion.get("end", 0)],
        )
        for record in records
        for opinion in record["opinions"] or [{}]  # the empty text keeps a row
    ]
    assert len(rows) > 2 * len(texts)
    assert [(row["shop"], row["text"], row["opinion_category"], row["opinion_target"]) for row in rows] == expected
    assert cli("predict", MODEL, tmp_path / "in.csv", "--per-opinion", "--format=jsonl")[0] == 2


def test_a_text_without_an_opinion_keeps_its_row():
    document = aspectune.Document(7, "Hm.", opinions=[])
    _, row = rows_of([(document, document)], RowLayout(has_spans=False, per_opinion=True))
    assert row == [7, "Hm.", None, None, None]


def test_long_input_shows_progress(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(predict_file, "_SECONDS_BETWEEN_REPORTS", 0)
    (tmp_path / "in.txt").write_text("Soup\n" * 1030)
    _, out, err = cli("predict", MODEL, tmp_path / "in.txt")
    assert (len(out.splitlines()), "Labelled 1,024 texts of 1,030" in err) == (1030, True)
