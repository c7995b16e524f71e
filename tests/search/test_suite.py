"""One sweep file with several tasks."""

import json
import shutil
import signal

from helpers import SAMPLE, SMALLEST, sample_flags
from in_process import ONE_WORKER, without_ray
from processes import Running, check_record, json_of, trials_in


def test_several_tasks_are_interrupted_resumed_and_end_in_one_table(cli, tmp_path):
    other, out = str(shutil.copytree(SMALLEST, tmp_path / "other")), tmp_path / "all"
    flags = [*sample_flags("pair-combined", SMALLEST), "--task=per-aspect", f"--model={other}", "--trials=3"]
    flags += ["--set=space.epochs=1", "--set=data.drop=[food]", *ONE_WORKER, "--out", out]
    with Running("sweep", *flags, within=without_ray) as sweep:
        sweep.until(lambda: trials_in(out / "pair-combined"))
        assert sweep.stop(signal.SIGKILL) == -9
    assert "(no finished trial)" in cli("best", out)[1]
    tasks = json_of("resume", out, within=without_ray)["tasks"]
    table = [line.split() for line in cli("best", out)[1].splitlines()]
    assert list(tasks) == list(json.loads(cli("status", out, "--json")[1])["tasks"]) == ["pair-combined", "per-aspect"]
    for task, best in tasks.items():
        assert check_record(out / task).info.run_name == f"all-{task}"
        assert best["baseline"]["params"]["learning_rate"] == 2e-5
        assert not any("food" in label for label in best["dev"]["per_label"])
        assert list(json.loads(cli("evaluate", out / task, SAMPLE / "dev.jsonl", "--json")[1]).values()) == [
            best["dev"]
        ]
        for encoder in (str(SMALLEST), other):
            found = best["encoders"][encoder]
            scores = (f"{metrics['f1']:.4f}" for metrics in (found["dev"], found["test"]["test"]))
            assert [task, encoder, str(found["trial"]), *scores] in table
    assert "Name one, such as" in cli("predict", out, SAMPLE / "dev.jsonl")[2]
    assert "no longer compare" in cli("resume", out, "--set=data.drop=[price]")[2]
