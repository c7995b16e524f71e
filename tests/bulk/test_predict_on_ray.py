import json
import subprocess
import time

import pandas as pd
import psutil
import pytest
from helpers import COMMAND, ROOT, run, sample
from ray_nodes import ray_nodes, s3_bucket

import aspectune
from aspectune.bulk import input_parts

MODEL = ROOT / "tests" / "stored" / "onnx-1" / "model"
TORCH_MODEL = ROOT / "tests" / "stored" / "format-1-kinds" / "models" / "aspects"
TEXTS = [document.text for document in sample("train")]
SMALL_PARTS = "import sys, aspectune.bulk.input_parts as p; p.TEXTS_IN_A_PART = 100; import aspectune.__main__"


def reviews(count):
    return pd.DataFrame({"number": range(count), "text": [TEXTS[number % len(TEXTS)] for number in range(count)]})


def parts_in(folder):
    return sorted(folder.glob("part-*"))


def wait_for_parts(process, folder, count):
    while len(parts_in(folder)) < count:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.02)


def test_each_row_is_written_once_though_the_driver_and_a_node_are_killed(cli, tmp_path):
    reviews(6000).to_csv(tmp_path / "in.csv", index=False)
    out = tmp_path / "out"
    with ray_nodes() as nodes:
        nodes.add(1)
        doomed = nodes.add(1)
        command = [COMMAND[0], "-c", SMALL_PARTS, "predict", MODEL, tmp_path / "in.csv", "--out", out]
        command += ["--address", nodes.address]
        with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as first:
            wait_for_parts(first, out, 2)
            first.kill()
        written = {part: part.stat().st_mtime_ns for part in parts_in(out)}
        with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as second:
            wait_for_parts(second, out, len(written) + 15)
            nodes.kill(doomed)
            assert len(parts_in(out)) < 60
            err = second.communicate(timeout=240)[1]
    assert (second.returncode, f"{len(written)} of 60 parts are done already" in err) == (0, True), err
    assert ("Traceback" in err, "Warning" in err, ".cc:" in err) == (False, False, False), err
    assert written == {part: part.stat().st_mtime_ns for part in written}
    assert cli("predict", MODEL, tmp_path / "in.csv", "--out", tmp_path / "local.parquet")[0] == 0
    pd.testing.assert_frame_equal(pd.read_parquet(out), pd.read_parquet(tmp_path / "local.parquet"))


def test_a_folder_on_s3_is_labelled_by_a_worker_with_a_gpu(cli, tmp_path, monkeypatch):
    """Ray is only told of the GPU, so the model falls back on the CPU."""
    with s3_bucket(monkeypatch, "texts") as (s3, query), ray_nodes() as nodes:
        nodes.add(0)
        nodes.add(2, num_gpus=1)
        s3.put_object(Bucket="texts", Key="in/2026/a.parquet", Body=reviews(3).to_parquet())
        s3.put_object(Bucket="texts", Key="in/b.csv", Body="shop,text\nX,Tasty soup\n".encode("utf-16"))
        for other in ("_SUCCESS", "README.txt", "notes.md"):
            s3.put_object(Bucket="texts", Key=f"in/{other}", Body=b"No review")
        flags = ["--out", f"s3://texts/out{query}", "--format=jsonl", "--all-scores", "--address", nodes.address]
        result = run("predict", TORCH_MODEL, f"s3://texts/in{query}", *flags)
        assert (result.returncode, "Labelling on 1 GPU" in result.stderr) == (0, True), result.stderr
        lines = s3.get_object(Bucket="texts", Key="out/part-000000.jsonl")["Body"].read().splitlines()
    records = list(map(json.loads, lines))
    sources = [(record["source_file"], record["id"], record.get("shop")) for record in records]
    assert sources == [*(("2026/a.parquet", number, None) for number in (1, 2, 3)), ("b.csv", 1, "X")]
    (expected,) = aspectune.load(TORCH_MODEL).predict(["Tasty soup"], all_scores=True)
    assert records[-1]["scores"] == pytest.approx(expected["scores"], abs=2e-4)


def test_a_folder_goes_on_only_with_the_same_model_input_and_flags(cli, tmp_path):
    source, out = tmp_path / "in.txt", tmp_path / "out"
    source.write_text("Tasty soup\nRude waiter\n")
    flags = ["--address=local", "--out", out]
    assert run("predict", MODEL, source, *flags).returncode == 0
    assert list(pd.read_parquet(out)["text"]) == ["Tasty soup", "Rude waiter"]
    assert "1 of 1 parts are done already" in cli("predict", MODEL, source, *flags)[2]
    assert "differs in its model" in cli("predict", TORCH_MODEL, source, *flags)[2]
    assert "differs in its flags" in cli("predict", MODEL, source, *flags, "--per-opinion")[2]
    source.write_text("Tasty soup\nKind waiter\n")
    assert "differs in its input" in cli("predict", MODEL, source, *flags)[2]


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        ("in", "in/out", "lies in the input"),
        ("in/a.jsonl", "in", "never overwritten"),
        ("in", "file", "never overwritten"),
        ("nowhere", "out", "no such file or folder"),
        ("in", "out", "in/a.jsonl:3: not valid JSON"),
        ("packed", "out", "'a.csv.gz' has no ending of a data file"),
        ("file:///in?x=1", "file:///in/out?x=1", "lies in the input"),
        ("in", "out.csv", "a folder of Parquet or JSON Lines"),
    ],
)
def test_bad_input_is_refused_before_ray_starts(cli, tmp_path, monkeypatch, source, out, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(input_parts, "TEXTS_IN_A_PART", 1)
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.jsonl").write_text('{"text": "a"}\n{"text": "b"}\n{"text": \n')
    (tmp_path / "file").touch()
    (tmp_path / "packed").mkdir()
    (tmp_path / "packed" / "a.csv.gz").touch()
    code, _, err = cli("predict", MODEL, source, "--out", out, "--address=local")
    assert (code, message in err, (tmp_path / "out").exists()) == (2, True, False), err
