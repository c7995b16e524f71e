import re

import nbformat
import pandas as pd
from helpers import ROOT
from nbclient import NotebookClient

import aspectune

NOTEBOOK = ROOT / "examples" / "own-metric.ipynb"


def test_the_notebook_uses_public_names_only():
    code = "\n".join(cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code")
    assert set(re.findall(r"\baspectune\.(\w+)", code)) <= {*aspectune.__all__, "open"}
    assert not re.search(r"\._\w|from aspectune", code)


def test_the_notebook_runs_and_shows_its_progress(cli, tmp_path):
    (tmp_path / "examples").mkdir()
    (tmp_path / "aspectune").symlink_to(ROOT / "aspectune")
    notebook = nbformat.read(NOTEBOOK, 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path / "examples"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert "trial 2 complete" in "".join(output.get("text", "") for output in outputs)
    assert "The waiter was rude." in outputs[-1].data["text/html"]

    path = tmp_path / "examples" / "sweeps" / "own-metric"
    trials, best = aspectune.open(path).trials(), aspectune.open(path).best()
    assert len(trials) == 4  # the last from `resume`, which starts Ray a second time in the kernel
    pd.testing.assert_series_equal(trials["score"], trials["dev_exact_match"], check_names=False)
    assert best.dev["exact_match"] == trials["score"].max() != best.dev["f1"]
    assert not [file for file in path.rglob("*") if file.suffix in (".pkl", ".pickle")]
    code, _, stderr = cli("resume", path, "--trials=5")
    assert (code, "resume(objective=exact_match)" in stderr) == (2, True)
    assert "dev exact_match" in cli("status", path)[1]
