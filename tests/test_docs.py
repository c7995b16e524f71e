import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, read

from aspectune.models.config import Config
from aspectune.spaces.spec import Budget, FinishSettings, ResourceSettings, SearchSettings, SweepSpec

PAGES = [*ROOT.glob("*.md"), ROOT / "examples" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_three_shapes_say_the_same():
    shapes = [read(block).documents for block in blocks(ROOT / "docs" / "data.md", "csv")]
    said = [[(o.category, o.polarity) for o in document.opinions] for (document,) in shapes]
    assert said == [[("food", "positive"), ("service", "negative")]] * 3


def test_the_quickstart_runs_as_written(tmp_path):
    (tmp_path / "aspectune").symlink_to(ROOT / "aspectune")
    env = {**os.environ, "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    script = "".join(blocks(ROOT / "docs" / "quickstart.md", "sh"))
    result = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert '"text": "The soup was cold."' in result.stdout
    assert (tmp_path / "sweeps" / "labelled.xlsx").is_file()


def test_every_setting_has_a_row():
    page = (ROOT / "docs" / "sweep-file.md").read_text()
    sections = {"budget": Budget, "search": SearchSettings, "resources": ResourceSettings, "finish": FinishSettings}
    keys = [f"{name}.{key}" for name, section in sections.items() for key in section.model_fields]
    keys += [*Config.model_fields, *SweepSpec.model_fields.keys() - {*sections, "task", "data", "space"}]
    assert [key for key in keys if f"| `{key}` |" not in page] == []


def test_the_files_that_the_contributing_page_names_exist():
    names = re.findall(r"`([\w/]+/\w+\.py)`", (ROOT / "CONTRIBUTING.md").read_text())
    assert len(names) > 20
    assert [name for name in names if not (ROOT / name).is_file() and not (ROOT / "aspectune" / name).is_file()] == []
