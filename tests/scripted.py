"""Workers for the tests of kills, resumes and outages. Ray is real, but they load no torch and only sleep."""

import shutil
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from ray import cloudpickle

from aspectune.inference.predictor import Predictor
from aspectune.search.runners import tune
from aspectune.trainables.job import Epoch, TrialUpdate
from aspectune.trainables.trainable import FineTuneTrainable

MODEL = Path(__file__).parent / "stored" / "format-1-kinds" / "models" / "aspects"
EPOCH_SECONDS = 0.3


class ScriptedTrainable(FineTuneTrainable):
    def updates(self, request):
        """Each trial scores higher than the one before, and each epoch too."""
        shutil.copytree(MODEL, self._model_folder)
        epochs = request.run.config.epochs
        for number in range(1, epochs + 1):
            time.sleep(EPOCH_SECONDS)
            score = (request.number + number / epochs) / 1000
            dev = {"f1": score, "f1_macro": score, "per_label": {}}
            epoch = Epoch(number, 1 - score, dev, EPOCH_SECONDS, peak_memory=2**20, finished=time.time())
            yield TrialUpdate(number / epochs, epoch, done=number == epochs)


@contextmanager
def scripted_workers():
    cloudpickle.register_pickle_by_value(sys.modules[__name__])  # as no worker can import it
    with patch.object(tune.run_trials, "__defaults__", (ScriptedTrainable,)):
        yield


@contextmanager
def without_scoring_here():
    """This process may run a model only on one text at a time, as it does to time it."""
    infer = Predictor._infer

    def one_text(self, examples):
        assert len(examples) == 1
        return infer(self, examples)

    with patch.object(Predictor, "_infer", one_text):
        yield
