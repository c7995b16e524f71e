"""A run of `finish`: it trains on a fold's share of the data or on all of it, and may have teachers or be one."""

import math
from collections.abc import Iterator
from pathlib import Path

from aspectune.inference.predictor import Predictor
from aspectune.inference.stored_outputs import pack_outputs, unpack_outputs
from aspectune.planning.training_data import TrainingData
from aspectune.tasks.teaching import Lesson, labelled_by_teacher
from aspectune.trainables import device
from aspectune.trainables.fine_tune import fine_tune
from aspectune.trainables.job import CHECKED_OUTPUTS_FILE, LESSONS_FILE, TrialRequest, TrialUpdate
from aspectune.trainables.snapshots import Snapshots
from aspectune.trainables.worker_cache import WorkerCache

_TEACHERS_SHARE_OF_LABELLED = 0.5


def train_request(
    cache: WorkerCache, request: TrialRequest, out: Path, snapshots: Snapshots | None = None
) -> Iterator[TrialUpdate]:
    """Train what a driver asks for, for the search or for `finish`."""
    if request.run.finishing:
        return _finishing_run(cache, request, out, snapshots)
    return fine_tune(cache, request.run, out, snapshots, request.deadline or math.inf)


def _finishing_run(
    cache: WorkerCache, request: TrialRequest, out: Path, snapshots: Snapshots | None
) -> Iterator[TrialUpdate]:
    """Train to the last epoch. Before that is reported, `out` also holds the outputs that the driver scores."""
    run, data = request.run, cache.job.data
    assert run.finishing is not None
    to_learn, lessons = _data_to_learn(cache, request)
    for update in fine_tune(cache.for_finishing(to_learn, lessons), run, out, snapshots, request.deadline or math.inf):
        if not update.done:
            yield update
    if not update.cut_short:
        device.release_free_memory(cache.device)
        predictor = Predictor(out, allow_gpu=bool(cache.job.resources.gpus))
        asked = {CHECKED_OUTPUTS_FILE: data.checked_on(run.finishing.fold)}
        if run.finishing.teaches:
            asked[LESSONS_FILE] = [*data.labelled, *data.unlabelled]
        for file, documents in asked.items():
            with device.autocast(cache.device, cache.precision(run.config.model)):
                (out / file).write_bytes(pack_outputs(predictor.outputs(documents, predictor.metadata.schema)))
        del predictor
    yield update


def _data_to_learn(cache: WorkerCache, request: TrialRequest) -> tuple[TrainingData, list[Lesson]]:
    """The documents of this run, and for a student what its teachers say of each."""
    data, finishing = cache.job.data, request.run.finishing
    assert finishing is not None
    indices = data.learnt_in(finishing.fold)
    documents, lessons = [data.labelled[index] for index in indices], []
    if request.lessons:
        outputs, schema = unpack_outputs(request.lessons), data.whole_schema
        lessons = [Lesson(outputs[index], _TEACHERS_SHARE_OF_LABELLED) for index in indices]
        for text, output in zip(data.unlabelled, outputs[len(data.labelled) :], strict=True):
            labelled = labelled_by_teacher(data.task, text, output, schema)
            if data.task.annotations.takes_part(labelled):
                documents.append(labelled)
                lessons.append(Lesson(output, share=1.0))
    return data.learning_all_of(documents), lessons
