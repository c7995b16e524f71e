import pytest
import torch
from helpers import TINY, epochs_of, random_encoder, worker_cache
from safetensors.torch import load_file

from aspectune import InputError
from aspectune.models.config import Config
from aspectune.models.encoder import resolve
from aspectune.trainables.fine_tune import fine_tune
from aspectune.trainables.job import Run
from aspectune.trainables.snapshots import Snapshots
from aspectune.trainables.storage import Storage


@pytest.mark.parametrize(("task", "crf"), [("aspects", False), ("opinions", True)])
def test_a_trial_continued_from_a_snapshot_ends_with_the_same_weights(tiny, tmp_path, task, crf):
    config = Config(model=TINY, learning_rate=1e-3, epochs=4, weight_decay=0.1, warmup=0.3, crf=crf, label_prior=True)
    config = config.replace(category_names=task == "opinions", batch_size=16)
    storage = Storage(str(tmp_path / "shared storage"))

    def attempt(name):
        return fine_tune(
            worker_cache(tiny, task), Run(config, 1), tmp_path / name, Snapshots(lambda: storage, tmp_path / name)
        )

    whole = epochs_of(worker_cache(tiny, task), config, tmp_path / "whole")
    next(update for update in attempt("first") if update.progress > 0.6)
    updates = list(attempt("second"))
    assert min(update.progress for update in updates if not update.epoch) > 0.5
    assert [(r.epoch.loss, r.epoch.dev) for r in updates if r.epoch] == [(e.loss, e.dev) for e in whole]
    for file in ("model.safetensors", "head.safetensors"):
        assert (tmp_path / "second" / file).read_bytes() == (tmp_path / "whole" / file).read_bytes()
    assert len(storage.names()) == 2  # the last state and the best model


@pytest.mark.parametrize("scheme", ["", "unknown://"])
def test_storage_that_fails_is_a_warning(tiny, tmp_path, scheme):
    (tmp_path / "file").touch()
    snapshots = Snapshots(lambda: Storage(f"{scheme}{tmp_path}/file"), tmp_path / "model")
    *_, last = fine_tune(
        worker_cache(tiny), Run(Config(model=TINY).replace(epochs=2), 1), tmp_path / "model", snapshots
    )
    assert last.done
    assert "could not be written" in snapshots.warning
    with pytest.raises(InputError, match="cannot be used"), Storage(str(tmp_path / "file")).marker():
        pass


def test_an_encoder_whose_bin_file_holds_transposed_views_is_saved_too(tokenizer, tmp_path):
    folder = random_encoder(tmp_path / "encoder", tokenizer, "bert").folder
    weights = load_file(folder / "model.safetensors")
    views = {name: weight.T.contiguous().T if weight.ndim == 2 else weight for name, weight in weights.items()}
    torch.save(views, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    storage = Storage(str(tmp_path / "storage"))
    snapshots, run = Snapshots(lambda: storage, tmp_path / "model"), Run(Config(model=str(folder), epochs=2), 1)
    *_, last = fine_tune(worker_cache(resolve(str(folder))), run, tmp_path / "model", snapshots)
    assert (last.done, snapshots.warning, "epoch-1" in storage.names()) == (True, None, True)
