"""Predicted against real peak memory, each case in a new process. It needs no network and no data.

Exits with 1 if a prediction is under the real peak.
"""

import argparse
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import torch
from common import in_new_process, worker_cache
from encoders import ENCODERS, made_up_reviews, make_encoder

from aspectune.models.config import Config
from aspectune.planning.memory import HeadSize, estimate, plan_micro_batches
from aspectune.planning.resources import TrialResources, this_machine
from aspectune.trainables.fine_tune import fine_tune
from aspectune.trainables.job import Run
from aspectune.units import MIB, parse_size

STEPS = 2
SHAPES = [("aspects", 8, 32), ("opinions", 8, 256), ("targets", 2, 512)]


def measure(encoder, task, batch_size, length, resources, precision):
    documents = made_up_reviews([length - 2] * STEPS * batch_size)
    cache = worker_cache(task, documents, documents[:2], encoder, resources, precision)
    config = Config(model=encoder.name, batch_size=batch_size, max_length=length, epochs=2, crf=True, pooling="mean")
    with tempfile.TemporaryDirectory() as out:
        *_, epoch = (update.epoch for update in fine_tune(cache, Run(config, 0), Path(out)))
    seen = len({token for row in cache.train_rows(config) for token in row.ids.tolist()})
    head = replace(HeadSize.of(cache.task, cache.schema, cache.job.data.dev), crf=task != "aspects")
    footprint = estimate(
        encoder, head, device=resources.device, precision=cache.precision(encoder.name), distinct_ids=seen
    )
    plan = plan_micro_batches(footprint, resources.memory, length)
    context = 0
    if resources.gpus:  # torch does not count CUDA's context, and the prediction does
        free, total = torch.cuda.mem_get_info()
        context = total - free - torch.cuda.memory_reserved()
    return plan, epoch.peak_memory + context


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--encoder", choices=ENCODERS, nargs="+", default=list(ENCODERS))
    parser.add_argument("--memory", type=parse_size, help="the limit; default: all there is")
    parser.add_argument("--precision", default="fp32")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    args = parser.parse_args()
    machine = this_machine()
    resources = TrialResources(
        args.threads, min(machine.gpu_count, 1), args.memory or machine.gpu_memory or machine.ram, 1
    )
    print(f"{resources}, in {args.precision}")
    print("encoder          task     shape   passes  predicted MiB  real MiB  ratio")
    is_safe = True
    for name in args.encoder:
        with tempfile.TemporaryDirectory() as folder:
            encoder = make_encoder(name, Path(folder))
            for task, batch_size, length in SHAPES:
                plan, real = in_new_process(measure, encoder, task, batch_size, length, resources, args.precision)
                lengths = [length] * batch_size
                passes = f"{len(plan.micro_batches(lengths))}{'c' * plan.footprint.checkpointing}"
                predicted = plan.peak(lengths)
                is_safe &= real <= predicted
                figures = f"{predicted / MIB:13.0f}  {real / MIB:8.0f}  {predicted / real:5.2f}"
                print(f"{name:16} {task:8} {f'{batch_size}x{length}':7} {passes:6}  {figures}", flush=True)
    sys.exit(not is_safe)


if __name__ == "__main__":
    main()
