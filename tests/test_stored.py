"""What users stored with a released format must open in every later release. Never regenerate these files."""

import json
import shutil

import pytest
from helpers import ROOT
from processes import check_record

import aspectune
from aspectune.search import reopening, results
from aspectune.search.folder import SweepFolder


@pytest.fixture(params=sorted((ROOT / "tests" / "stored").iterdir()), ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_the_sweep_opens_and_could_be_resumed(stored):
    best, expected = results.best(stored / "sweep"), json.loads((stored / "best.json").read_text())
    assert all(best[key] == expected[key] for key in ("trial", "params", "dev"))
    assert best["baseline"].items() >= expected["baseline"].items()
    assert check_record(stored / "sweep").data.metrics["score"] == expected["dev"]["f1"]
    folder = SweepFolder(stored / "sweep")
    assert len(reopening.same_inputs(folder, reopening.changed_spec(folder, [])).splits.dev) == 6


def test_the_model_predicts_what_it_did(stored):
    expected = [json.loads(line) for line in (stored / "predicted.jsonl").read_text().splitlines()]
    found = aspectune.load(stored / "sweep").predict([record["text"] for record in expected])
    assert any(record["opinions"] for record in expected)
    for new, old in zip(found, expected, strict=True):
        assert new["opinions"] == [pytest.approx(opinion, abs=1e-3) for opinion in old["opinions"]]
