"""A loaded model is pickled as its files, so that it also works in a process that cannot see its folder."""

import shutil
import tempfile
import weakref
from pathlib import Path

from aspectune.errors import InputError
from aspectune.inference.fingerprints import FINGERPRINTS_FILE
from aspectune.inference.metadata import read_metadata
from aspectune.inference.predictor import Predictor

ModelFiles = dict[str, bytes]


def files_of(model: Predictor) -> ModelFiles:
    """All its files but the hashes of its training texts, which stay in the user's own folder."""
    if read_metadata(model.folder) != model.metadata:
        raise InputError(f"{model.folder} has changed since the model was loaded. Load it again, and pickle that.")
    paths = (path for path in model.folder.iterdir() if path.is_file() and path.name != FINGERPRINTS_FILE)
    return {path.name: path.read_bytes() for path in paths}


def model_from(files: ModelFiles) -> Predictor:
    """The model, in a temporary folder that lasts as long as it does."""
    folder = Path(tempfile.mkdtemp(prefix="aspectune-model-"))
    for name, content in files.items():
        (folder / name).write_bytes(content)
    model = Predictor(folder)
    weakref.finalize(model, shutil.rmtree, folder, ignore_errors=True)
    return model
