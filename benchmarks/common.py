"""What the benchmarks share: data, encoders, fresh processes and spreads."""

import multiprocessing
import os
import statistics
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

DATA = Path(os.environ.get("ASPECTUNE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
SYN = DATA / "germeval2017" / "test_syn-2017-09-15.xml"
RESTAURANTS = DATA / "semeval2016" / "ABSA16_Restaurants_Train_SB1_v2.xml"
RESTAURANTS_TEST = DATA / "semeval2016" / "EN_REST_SB1_TEST.xml.gold"
SEMEVAL_HOTELS = DATA / "semeval2015" / "ABSA15_Hotels_Test.xml"

TINY = "google/bert_uncased_L-2_H-128_A-2"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DISTILBERT = "distilbert/distilbert-base-german-cased"


def in_new_process(function, *args):
    """So that no measurement inherits another's memory, caches or allocator settings."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def spread(values, digits=2):
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def worker_cache(task, train, dev, encoder, resources, precision="auto"):
    from aspectune.planning.training_data import TrainingData
    from aspectune.spaces.spec import SweepSpec
    from aspectune.tasks import get_task
    from aspectune.trainables.job import Job
    from aspectune.trainables.worker_cache import WorkerCache

    train, dev = (get_task(task).select(part, task) for part in (train, dev))
    data = TrainingData.of(SweepSpec(task=task), train, dev, folds=[])
    return WorkerCache(Job(data=data, encoders={encoder.name: encoder}, resources=resources, precision=precision))
