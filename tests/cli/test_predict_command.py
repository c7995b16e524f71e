import csv
import io
import json
import subprocess
from functools import partial

import pandas as pd
import pyarrow as pa
import pytest
from helpers import COMMAND, ROOT, sample
from pyarrow import parquet

import aspectune
from aspectune.data.formats import parquet_writer
from aspectune.data.formats.jsonl import from_record
from aspectune.data.formats.table_writers import RowLayout, rows_of
from aspectune.data.origin import Origin
from aspectune.data.read import read_labelled
from aspectune.data.read_options import ReadOptions
from aspectune.data.tables import table
from aspectune.data.unlabelled import read_texts
from aspectune.inference import progress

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
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_REPORTS", 0)
    (tmp_path / "in.txt").write_text("Soup\n" * 1030)
    _, out, err = cli("predict", MODEL, tmp_path / "in.txt")
    assert (len(out.splitlines()), "Labelled 1,024 texts of 1,030" in err) == (1030, True)


FRAME = pd.DataFrame(
    {
        "Review": TEXTS[:3],
        "polarity": ["negative"] * 3,
        "stars": [5, None, 1],
        "day": pd.to_datetime(["2026-03-04"] * 3),
        "tags": [["a"], [], ["b", "c"]],
    }
)


def test_json_lines_keep_the_columns_and_are_still_read_as_predictions(cli, tmp_path):
    FRAME.to_parquet(tmp_path / "in.parquet")
    model = ROOT / "tests" / "stored" / "format-1-kinds" / "models" / "polarity"
    assert cli("predict", model, tmp_path / "in.parquet", "--out", tmp_path / "out.jsonl")[0] == 0
    records = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    columns = {
        "Review": TEXTS[1],
        "input_polarity": "negative",
        "stars": None,
        "day": "2026-03-04T00:00:00",
        "tags": [],
    }
    assert records[1] == aspectune.load(model).predict(TEXTS[:3])[1] | {"opinions": None} | columns
    read = read_labelled(tmp_path / "out.jsonl", purpose="predictions")
    assert [document.polarity for document in read.documents] == [record["polarity"] for record in records]
    assert not read.origin.repairs.counts
    assert json.loads(cli("predict", MODEL, tmp_path / "out.jsonl")[1].splitlines()[1]).items() >= columns.items()


def test_parquet_keeps_the_columns_with_their_types(cli, tmp_path):
    FRAME.to_parquet(tmp_path / "in.parquet")
    assert cli("predict", MODEL, tmp_path / "in.parquet", "--out", tmp_path / "out.parquet", "--all-scores")[0] == 0
    written, records = pd.read_parquet(tmp_path / "out.parquet"), aspectune.load(MODEL).predict(FRAME, all_scores=True)
    pd.testing.assert_frame_equal(written[FRAME.columns], pd.read_parquet(tmp_path / "in.parquet"))
    for category in records[0]["scores"]:
        assert list(written[f"predicted_score_{category}"]) == [record["scores"][category] for record in records]
    assert aspectune.score(tmp_path / "out.parquet", [from_record(one, Origin(""), 1) for one in records])["f1"] == 1


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_column_that_comes_late_or_changes_its_type_is_kept(cli, tmp_path, monkeypatch, name):
    monkeypatch.setattr(table, "ROWS_IN_A_BLOCK", 2)
    monkeypatch.setattr(parquet_writer, "ROWS_IN_A_BLOCK", 2)
    rows = [{"code": 1, "body": "a"}, {"code": 2, "body": "b"}, {"late": "x", "body": "c", "code": "n/a"}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert cli("predict", MODEL, tmp_path / "in.jsonl", "--out", tmp_path / name)[0] == 0
    read = pd.read_parquet if name == "out.parquet" else partial(pd.read_csv, keep_default_na=False, dtype=str)
    written = read(tmp_path / name)[["body", "code", "late"]].fillna("")
    assert written.to_numpy().tolist() == [["a", "1", ""], ["b", "2", ""], ["c", "n/a", "x"]]


@pytest.mark.parametrize("write", ["to_csv", "to_parquet", "to_excel"])
def test_texts_in_blocks_are_those_of_the_whole_table(tmp_path, monkeypatch, write):
    path = tmp_path / "in.xlsx"
    getattr(pd.DataFrame({"shop": "a, b", "Review": [f"{text}\n2" for text in TEXTS]}), write)(path, index=False)
    whole = read_texts(path, ReadOptions())
    monkeypatch.setattr(table, "ROWS_IN_A_BLOCK", 2)
    in_blocks = read_texts(path, ReadOptions())
    assert [(one, one.cells, one.location) for one in in_blocks] == [(one, one.cells, one.location) for one in whole]
    assert [one.id for one in whole] == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("task", ["aspects", "aspect-polarity", "pair-aspect", "pair-combined", "per-aspect"])
def test_all_scores_has_every_category_also_for_a_text_without_opinions(task):
    model = aspectune.load(ROOT / "tests" / "stored" / "format-1-kinds" / "models" / task)
    *records, blank = model.predict([*TEXTS, ""], all_scores=True)
    threshold = model.stages[0].metadata.schema.threshold
    assert set(blank["scores"].values()) == {0}
    for record in records:
        assert record["scores"].keys() == blank["scores"].keys()
        found = {opinion["category"] for opinion in record["opinions"]}
        assert all(
            (name in found) == (score >= threshold)
            for name, score in record["scores"].items()
            if abs(score - threshold) > 1e-4
        )


def test_all_scores_is_refused_for_a_model_without_categories():
    with pytest.raises(aspectune.InputError, match="--all-scores takes"):
        aspectune.load(ROOT / "tests/stored/format-1-kinds/models/polarity").predict(TEXTS, all_scores=True)


def test_parquet_keeps_the_stored_types_and_the_columns_of_an_earlier_prediction(cli, tmp_path):
    columns = {
        "text": TEXTS[:2],
        "at": pa.array([1, 2], pa.timestamp("ns")),
        "key": pa.array([2**63 + 1, 2], pa.uint64()),
        "stars": pa.array([None, None], pa.int16()),
        "pairs": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
        "predicted_score_food": ["0.5", "0.1"],
    }
    parquet.write_table(pa.table(columns), tmp_path / "in.parquet")
    assert cli("predict", MODEL, tmp_path / "in.parquet", "--out", tmp_path / "out.parquet")[0] == 0
    assert parquet.read_table(tmp_path / "out.parquet", columns=list(columns)).equals(pa.table(columns))


def test_json_lines_keep_a_group_and_the_users_own_scores(cli, tmp_path):
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": "Soup", "opinions": [], "group": "r1", "scores": [1]}))
    record = json.loads(cli("predict", MODEL, tmp_path / "in.jsonl")[1])
    assert (record["group"], record["input_scores"]) == ("r1", [1])


def test_texts_that_move_to_another_key_are_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "ROWS_IN_A_BLOCK", 1)
    (tmp_path / "in.jsonl").write_text('{"review": "a"}\n{"body": "b"}\n')
    assert "in.jsonl:2: the texts are no longer under 'review'" in cli("predict", MODEL, tmp_path / "in.jsonl")[2]
