import json
import sys
from pathlib import Path

import pytest
from helpers import ROOT


@pytest.mark.usefixtures("any_script")
def test_users_text_never_acts_on_a_terminal(cli, tmp_path, monkeypatch):
    label, path = "a\x1b[2J\x9b\u202e\rb", tmp_path / "\x1b]0;title\x07.jsonl"
    records = [{"text": f"soup {n} {label}", "polarity": f"{label}{n % 2}", "opinions": []} for n in range(12)]
    path.write_text("\n".join(map(json.dumps, records)))
    encoder, model = ROOT / "tests/stored/format-1/encoder", tmp_path / "model"
    said = [
        cli("check", path),
        cli("check", path, "--json"),
        cli("check", path, "--drop", "a"),
        cli("train", "--task=polarity", "--train", path, "--model", encoder, "--set=space.epochs=1", "--out", model),
        cli("evaluate", model, path, "--per-label"),
        cli("score", path, path, "--task=polarity", "--per-label"),
    ]
    assert json.loads(cli("predict", model, path)[1].split("\n")[0])["text"] == records[0]["text"]
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True, raising=False)
    said += [cli("predict", model, path, "--format", kind) for kind in ("jsonl", "csv", "semeval-xml")]
    assert [code for code, *_ in said] == [0, 0, 2, 0, 0, 0, 0, 0, 0]
    for _, *streams in said:
        assert not set("".join(streams).replace("\r\n", "\n")) & set("\x1b\x9b\u202e\r\x07")
    assert "a\\x1b[2J\\x9b\\u202e\\rb0 6" in said[0][1]
    assert f"{label}0" in json.loads(said[1][1])["files"][0]["labels"]["polarity"]
    assert Path(json.loads(said[1][1])["files"][0]["path"]) == path
