"""Predicted against real peak memory, and the time of a step: on the GPU if there is one, else on the CPU.

It needs no network, no data, and none of Ray, Optuna and MLflow. The encoders have the real ones' shapes and random
weights, which take the same memory and time. From a clone that is not installed:

    PYTHONPATH=. python benchmarks/memory.py

Exits with 1 if a prediction is under the real peak, or a peak is over its limit.
"""

import argparse
import os
import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import torch
import transformers
from common import in_new_process, worker_cache

from aspectune.data.document import Document, Opinion
from aspectune.models.config import Config
from aspectune.models.encoder import describe, quiet
from aspectune.planning.memory import HeadSize, estimate, plan_micro_batches
from aspectune.planning.resources import TrialResources, this_machine
from aspectune.trainables.fine_tune import fine_tune
from aspectune.trainables.job import Run
from aspectune.units import MIB, parse_size

WORDS, LABELS, STEPS = 8000, 20, 3
ENCODERS = {
    "BERT-tiny": (
        "bert",
        {"hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 512},
    ),
    "MiniLM-L6": ("bert", {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}),
    "DistilBERT": ("distilbert", {"vocab_size": 31102}),
    "BERT-base": ("bert", {}),
    "ELECTRA-small": ("electra", {}),  # takes the plain path
}
SHAPES = [("aspects", 8, 32), ("aspects", 16, 128), ("targets", 8, 256), ("opinions", 8, 256), ("aspects", 4, 512)]


def make_encoder(name, folder):
    kind, sizes = ENCODERS[name]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(f"w{number}" for number in range(WORDS))]
    with quiet():
        transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **sizes)).save_pretrained(folder)
        transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)}).save_pretrained(folder)
    return describe(name, folder)


def measure(encoder, task, batch_size, length, resources, precision):
    rng = random.Random(0)
    documents = [
        Document(
            number,
            " ".join(f"w{rng.randrange(WORDS)}" for _ in range(length)),
            opinions=(Opinion(f"category {number % LABELS}", "positive", 0, 2),),
        )
        for number in range(STEPS * batch_size)
    ]
    cache = worker_cache(task, documents, documents[:batch_size], encoder, resources, precision)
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
    return plan, epoch.peak_memory + context, epoch.seconds / STEPS


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--encoder", choices=ENCODERS, action="append")
    parser.add_argument("--memory", type=parse_size, help="the limit; default: all there is")
    parser.add_argument("--precision", default="auto")
    args = parser.parse_args()
    machine = this_machine()
    resources = TrialResources(
        os.cpu_count(), min(machine.cards, 1), args.memory or machine.card_memory or machine.ram, 1
    )
    shapes = [*SHAPES, *([("aspects", 32, 512), ("aspects", 64, 512)] if machine.cards else [])]
    print(torch.cuda.get_device_name() if machine.cards else "CPU", resources, sep=": ")
    print("encoder        task     shape   passes  predicted MiB  real MiB  ratio  s a step, with evaluation")
    is_safe = True
    for name in args.encoder or [name for name in ENCODERS if machine.cards or name != "BERT-base"]:
        with tempfile.TemporaryDirectory() as folder:
            encoder = in_new_process(make_encoder, name, Path(folder))
            for task, batch_size, length in shapes:
                plan, real, seconds = in_new_process(
                    measure, encoder, task, batch_size, length, resources, args.precision
                )
                lengths = [length] * batch_size
                passes = f"{len(plan.micro_batches(lengths))}{'c' * plan.footprint.checkpointing}"
                predicted = plan.peak(lengths)
                is_safe &= real <= predicted
                figures = f"{predicted / MIB:13.0f}  {real / MIB:8.0f}  {predicted / real:5.2f}  {seconds:.3f}"
                print(f"{name:14} {task:8} {f'{batch_size}x{length}':7} {passes:6}  {figures}", flush=True)
    sys.exit(not is_safe)


if __name__ == "__main__":
    main()
