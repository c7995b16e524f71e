"""The steps of a run: read, see what is done, label the rest."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from aspectune.bulk.input_parts import cut_into_parts
from aspectune.bulk.job import BulkJob
from aspectune.bulk.output_folder import OutputFolder
from aspectune.cgroup import usable_cores
from aspectune.environment import environment
from aspectune.errors import InputError
from aspectune.files import sha256
from aspectune.inference.onnx.layout import is_onnx
from aspectune.inference.progress import Progress
from aspectune.search.runners.ray_session import joined_ray, local_ray

log = logging.getLogger(__name__)

_QUIET_CORE = {"RAY_BACKEND_LOG_LEVEL": "fatal"}  # it prints an error about how Ray Data starts each of its pools
_NOT_OF_THE_MODEL = (".md", ".whl", ".yaml")


def label_in_parts(job: BulkJob, address: str) -> None:
    out, source = (Path(uri.partition("?")[0]).resolve() for uri in (job.out, job.source))
    if out.is_relative_to(source):
        raise InputError(f"--out {job.out} lies in the input, and would be read as texts. Name a folder beside it.")
    pipeline = job.pipeline(job.models, allow_gpu=False)
    with TemporaryDirectory(prefix="aspectune-parts-") as scratch:
        output = OutputFolder(job.out, Path(scratch))
        parts = cut_into_parts(job, pipeline.purpose(job.aspects), Path(scratch))
        question = pipeline.question(parts.summary, job.aspects, job.level, all_scores=job.all_scores)
        layout = pipeline.layout(parts.column_types, per_opinion=job.per_opinion)
        flags = job.descriptions, job.aspects, job.given_aspects, job.all_scores, job.output_format, job.per_opinion
        made_from = {"its model": _hash(_model_files(job)), "its input": parts.digest, "its flags": _hash(flags)}
        output.begin(made_from)
        left = [name for name in parts.sizes if name not in output.present]
        if len(left) < len(parts.sizes):
            log.info("%d of %d parts are done already", len(parts.sizes) - len(left), len(parts.sizes))
        if left:
            can_use_gpu = not all(map(is_onnx, job.models))
            with _ray_at(address, can_use_gpu=can_use_gpu):
                from aspectune.bulk.on_ray import labelled_parts  # Ray must be imported under our settings

                progress = Progress(sum(parts.sizes[name] for name in left))
                for name, content in labelled_parts(job, question, layout, parts.folder, left, can_use_gpu=can_use_gpu):
                    output.write(name, content)
                    progress.add(parts.sizes[name])
        output.end()
    log.info("%s holds the labels of %s texts", job.out, f"{parts.summary.count:,}")


def _model_files(job: BulkJob) -> list[str]:
    files = (file for folder in job.models for file in sorted(folder.iterdir()))
    return [sha256(file) for file in files if file.is_file() and file.suffix not in _NOT_OF_THE_MODEL]


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


@contextmanager
def _ray_at(address: str, *, can_use_gpu: bool) -> Iterator[None]:
    gpus = 0
    if address == "local" and can_use_gpu:
        import torch

        gpus = torch.cuda.device_count()
    ray = local_ray(usable_cores(), gpus) if address == "local" else joined_ray(address)
    with environment(_QUIET_CORE), ExitStack() as session:
        with _without_stderr():  # where Ray's core would announce that it is quiet
            session.enter_context(ray)
        yield


@contextmanager
def _without_stderr() -> Iterator[None]:
    stderr, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nowhere)
