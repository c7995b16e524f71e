"""Training what a driver asks for: a trial of the search, a first stage on weak labels, or a run in a race."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from aspectune.data.document import Document
from aspectune.data.split import DEV_FOLD
from aspectune.inference.predictor import Predictor
from aspectune.inference.stored_outputs import pack_outputs
from aspectune.planning.weak_labels import pack_documents, unpack_documents
from aspectune.trainables import device
from aspectune.trainables.fine_tune import fine_tune
from aspectune.trainables.job import CHECKED_OUTPUTS_FILE, Run, TrialRequest, TrialUpdate
from aspectune.trainables.snapshots import Snapshots
from aspectune.trainables.worker_cache import WorkerCache


def train_request(
    cache: WorkerCache, request: TrialRequest, out: Path, snapshots: Snapshots | None = None
) -> Iterator[TrialUpdate]:
    run, deadline = request.run, request.deadline or math.inf
    if request.weak_labels:
        cache = cache.for_first_stage(unpack_documents(request.weak_labels))
    if request.first_stage:
        cache = cache.going_on_from(request.first_stage, run.config.model)
    if run.finishing:
        return _finishing_run(cache, run, out, snapshots, deadline)
    return fine_tune(cache, run, out, snapshots, deadline)


def _finishing_run(
    cache: WorkerCache, run: Run, out: Path, snapshots: Snapshots | None, deadline: float
) -> Iterator[TrialUpdate]:
    """Train to the last epoch. Its update has the outputs that the driver scores."""
    assert run.finishing is not None
    data, fold = cache.job.data, run.finishing.fold
    learning = cache.for_first_fold() if fold == DEV_FOLD else cache.for_finishing(data.learnt_in(fold))
    for update in fine_tune(learning, run, out, snapshots, deadline):
        if not update.done:
            yield update
    files = {}
    if not update.cut_short:
        device.release_free_memory(cache.device)
        predictor = Predictor(out, allow_gpu=bool(cache.job.resources.gpus))
        with device.autocast(cache.device, cache.precision(run.config.model)):
            outputs = predictor.outputs(data.checked_on(fold), predictor.metadata.schema)
            files[CHECKED_OUTPUTS_FILE] = pack_outputs(outputs)
            if run.finishing.teaches and (weak := _weak_labels(predictor, data.unlabelled)):
                files[run.finishing.teaches] = pack_documents(weak)
        del predictor
    yield replace(update, files=files)


def _weak_labels(teacher: Predictor, texts: list[Document]) -> list[Document]:
    """What the teacher says of the texts. Empty if it finds no label in any."""
    task, name = teacher.task, Path(teacher.metadata.config.model).name
    answers = teacher.annotate(texts, replace(teacher.metadata.schema, threshold=task.decoder.usual_threshold))
    weak = task.annotations.of_one_file([replace(answer, model_labelled_by=name) for answer in answers])
    return weak if task.annotations.labels(weak) else []
