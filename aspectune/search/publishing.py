"""Taking the winner out of its sweep: as a folder with a model card, or into MLflow's registry."""

import json
import re
import shutil
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from aspectune.errors import InputError, SweepError, cause
from aspectune.files import new_folder, require_unused
from aspectune.models.integrity import CHECKSUMS
from aspectune.search import results
from aspectune.search.folder import SweepFolder
from aspectune.search.integrity import open_study
from aspectune.search.verdict import in_words


def export(path: Path, out: Path) -> dict[str, Any]:
    folder, best = SweepFolder(path), results.best(path)
    require_unused(out)
    model = results.winning_model(best)
    _require_answers(model)
    with new_folder(out.resolve()) as scratch:
        for file in model.iterdir():
            if file.name not in (Path(best["config"]).name, CHECKSUMS):  # the config holds the paths of the data
                shutil.copyfile(file, scratch / file.name)
        (scratch / "README.md").write_text(_card(folder, best), encoding="utf-8")
    return {"model": str(out.resolve()), "trial": best["trial"], "epoch": best["epoch"]}


def _require_answers(model: Path) -> None:
    """Load the model and run it once, so that none is published that its users could not."""
    from aspectune.models.predictor import Predictor  # torch

    Predictor(model, allow_gpu=False).try_out()


def _text(value: object) -> str:
    """A user's name or label, which Markdown must show and not obey."""
    return re.sub(r"[^\w .,:/#-]|(?<![^\W_])_|_(?![^\W_])", lambda found: f"&#{ord(found[0])};", str(value))


def _table(header: list[str], rows: list[list[object]]) -> str:
    lines: list[Sequence[object]] = [header, ["---"] * len(header), *rows]
    cells = ([f"{cell:.4f}" if isinstance(cell, float) else _text(cell) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _card(folder: SweepFolder, best: dict[str, Any]) -> str:
    with closing(open_study(folder)) as study:
        count = sum(trial.is_in_budget for trial in study.trials())
    names = [name for name in best["dev"] if name != "per_label"]
    sets = [("dev", best["dev"]), *best["test"].items()]
    columns = ["f1", "precision", "recall", "support"]
    labels = [[label, *(row[name] for name in columns)] for label, row in best["dev"]["per_label"].items()]
    files = [[Path(file["path"]).name, file["documents"], file["sha256"]] for file in folder.manifest.data]
    settings = [
        [name, json.dumps(value).strip('"')] for name, value in {**best["params"], "seed": best["seed"]}.items()
    ]
    encoder = best["params"]["model"]
    settings[0][1] = encoder = Path(encoder).name if Path(encoder).is_absolute() else encoder
    aspects = ', aspects=["food"]' if best["task"] == "pair-polarity" else ""
    sections = [
        f"# {_text(folder.manifest.name)}",
        f"{_text(encoder)}, fine-tuned with Aspectune for the task `{best['task']}`. It is epoch {best['epoch']} of "
        f"trial {best['trial']}, chosen among {count} trials by `{best['objective']}` on dev.",
        f'```python\nimport aspectune\n\naspectune.load("this/folder").predict(["Some review."]{aspects})\n```',
        "## Scores",
        _table(["", *names], [[title, *(metrics[name] for name in names)] for title, metrics in sets]),
        " ".join(in_words(best)),
        _table(["label, on dev", *columns], labels),
        "## Training",
        _table(["setting", "value"], list(map(list, settings))),
        _table(["file", "documents", "SHA-256"], files),
        ", ".join(f"{name} {version}" for name, version in folder.manifest.versions.items()),
        "## Limits",
        "The scores hold for text like the data above. The terms of that data and of the encoder apply to this model.",
    ]
    return "\n\n".join(sections) + "\n"


def register(path: Path, name: str, alias: str) -> dict[str, Any]:
    folder, best = SweepFolder(path), results.best(path)
    with TemporaryDirectory() as scratch:
        export(path, model := Path(scratch, "model"))
        results.status(path)  # completes its record
        from aspectune.search.tracking import Record

        try:
            version = Record(SweepFolder(path)).register(model, Path(best["model"]).name, name, alias)
        except Exception as error:  # MLflow, SQLAlchemy and the database's driver each have their own types
            if getattr(error, "error_code", None) == "INVALID_PARAMETER_VALUE":
                raise InputError(f"MLflow refuses the name or the alias: {cause(error)} Choose another.") from None
            raise SweepError(f"MLflow at {folder.manifest.tracking_uri} failed ({cause(error)[:200]}).") from None
    uri, tracking_uri = f"models:/{name}@{alias}", SweepFolder(path).manifest.tracking_uri
    return {"name": name, "version": version, "alias": alias, "uri": uri, "tracking_uri": tracking_uri}
