import json
from datetime import datetime

import openpyxl
from helpers import TINY, sample
from sample_files import as_csv, as_xlsx


def test_from_a_spreadsheet_to_a_spreadsheet(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for split, spell in (("train", str), ("dev", str.upper)):
        rows = [[d.text, " ".join(spell(o.category) for o in d.opinions)] for d in sample(split)]
        (tmp_path / f"{split}.xlsx").write_bytes(as_xlsx([["Antwort", "Thema"], *rows]))
    reading = ["--column=labels=Thema", "--separator= "]
    flags = [
        "--task=aspects",
        "--train=train.xlsx",
        "--dev=dev.xlsx",
        f"--model={TINY}",
        "--set=space.epochs=3",
        *reading,
    ]
    code, out, err = cli("train", *flags, "--out=model", "--json")
    assert (code, "text: 'Antwort'; labels: 'Thema'" in err, "rank trials poorly" in err) == (0, True, True)
    dev = json.loads(out)["dev"]
    assert json.loads(cli("evaluate", "model", "dev.xlsx", *reading, "--json")[1]) == {"dev.xlsx": dev}
    assert cli("predict", "model", "dev.xlsx", "--out=dev.csv")[0] == 0
    assert (
        json.loads(cli("score", "dev.csv", "dev.xlsx", "--task=aspects", *reading, "--json")[1])["f1"] == dev["f1"] < 1
    )

    texts, day = ["=1+1", None, "NA", "tasty soup " * 200_000], datetime(2020, 1, 2)
    (tmp_path / "new.csv").write_text(as_csv([["no", "review"], *enumerate(texts, -1)], delimiter=";"))
    (tmp_path / "new.xlsx").write_bytes(as_xlsx([["day", "review"], *([day, text] for text in texts[:3])]))
    assert [cli("predict", "model", f"new.{kind}", f"--out=out.{kind}")[0] for kind in ("csv", "xlsx", "csv")] == [
        0,
        0,
        2,
    ]
    header, *rows = (line.split(";") for line in (tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert header == ["no", "review", "predicted_labels", "predicted_confidence"]
    assert [row[:2] for row in rows] == [["-1", "'=1+1"], ["0", ""], ["1", "NA"], ["2", texts[3]]]
    _, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows()
    assert [(row[0].value, row[1].value) for row in rows] == [(day, text) for text in texts[:3]]
    assert rows[0][1].data_type == "s"
