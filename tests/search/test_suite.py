"""One sweep file with several tasks."""

import json
import signal

import pytest
from helpers import SAMPLE, TINY, random_encoder, run_json, sample_flags
from processes import Running, check_record, trials_in


@pytest.mark.slow
def test_several_tasks_are_interrupted_resumed_and_end_in_one_table(cli, tmp_path, tokenizer):
    other, out = random_encoder(tmp_path / "other", tokenizer, "bert").name, tmp_path / "all"
    flags = [*sample_flags("pair-combined"), "--task=per-aspect", f"--model={other}", "--trials=3", "--out", out]
    with Running("sweep", *flags, "--set=space.epochs=1", "--set=data.drop=[food]") as sweep:
        sweep.until(lambda: trials_in(out / "pair-combined"))
        assert sweep.stop(signal.SIGKILL) == -9
    assert "(no finished trial)" in cli("best", out)[1]
    tasks = run_json("resume", out)["tasks"]
    table = [line.split() for line in cli("best", out)[1].splitlines()]
    assert list(tasks) == list(json.loads(cli("status", out, "--json")[1])["tasks"]) == ["pair-combined", "per-aspect"]
    for task, best in tasks.items():
        assert check_record(out / task).info.run_name == f"all-{task}"
        assert best["baseline"]["params"]["learning_rate"] == 2e-5
        assert not any("food" in label for label in best["dev"]["per_label"])
        assert list(json.loads(cli("evaluate", out / task, SAMPLE / "dev.jsonl", "--json")[1]).values()) == [
            best["dev"]
        ]
        for encoder in (TINY, other):
            found = best["encoders"][encoder]
            scores = (f"{metrics['f1']:.4f}" for metrics in (found["dev"], found["test"]["test"]))
            assert [task, encoder, str(found["trial"]), *scores] in table
    assert "Name one, such as" in cli("predict", out, SAMPLE / "dev.jsonl")[2]
    assert "no longer compare" in cli("resume", out, "--set=data.drop=[price]")[2]
