"""This package as a wheel that asks only for what prediction needs. It travels with a model, as no index has it."""

import hashlib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from wheel.wheelfile import WheelFile

FOR_ONNX = ("chardet", "numpy", "onnxruntime", "pyyaml", "regex", "tokenizers")
FOR_TORCH = ("protobuf", "pydantic", "pytorch-crf", "safetensors", "sentencepiece", "torch", "transformers")
"""The wheel's extra `torch`."""

_PACKAGE = Path(__file__).parents[1]


def write_wheel(folder: Path) -> Path:
    sources = {
        path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))
    }
    build = hashlib.sha256(b"".join(sources.values())).hexdigest()[:8]
    installed = metadata.metadata("aspectune")
    # No index may hold a version with a "+". So pip takes no stranger's package for this one, and no other build.
    version = f"{installed['Version'].partition('+')[0]}+g{build}"
    name = f"aspectune-{version}"
    declared = {Requirement(line).name: line for line in installed.get_all("Requires-Dist", [])}
    description = [
        "Metadata-Version: 2.1",
        "Name: aspectune",
        f"Version: {version}",
        f"Requires-Python: {installed['Requires-Python']}",
        "Provides-Extra: torch",
        *(f"Requires-Dist: {declared[library]}" for library in FOR_ONNX),
        *(f'Requires-Dist: {declared[library]}; extra == "torch"' for library in FOR_TORCH),
    ]
    records = {
        "METADATA": description,
        "WHEEL": ["Wheel-Version: 1.0", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": ["[console_scripts]", "aspectune = aspectune.cli.main:main"],
    }
    path = folder / f"{name}-py3-none-any.whl"
    with WheelFile(path, "w") as wheel:
        for member, content in sources.items():
            wheel.writestr(member, content)
        for record, lines in records.items():
            wheel.writestr(f"{name}.dist-info/{record}", "\n".join(lines) + "\n")
    return path


def version_of(wheel: Path) -> str:
    return wheel.name.split("-")[1]
