"""The operators and the waits for the device in one step of `opinions`, in its CUDA shape. It needs no GPU.

A GPU is bound by launches at these sizes. The count runs on the tests' simulated GPU, with each encoder's real depth
and narrow layers. Views launch nothing, and are left out.
"""

import sys
import tempfile
from pathlib import Path

import torch
from common import worker_cache
from encoders import made_up_reviews, make_encoder, skewed_lengths

from aspectune.models.config import Config
from aspectune.planning.resources import TrialResources
from aspectune.trainables.device import autocast
from aspectune.trainables.job import Run
from aspectune.trainables.stepper import Stepper

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from simulated_gpu import fused_kernels, simulated_gpu

BATCH = 32
NARROW = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}


def count(gpu, work):
    work()  # the first step also makes the optimiser's state
    gpu.operators = gpu.waits = 0
    work()
    return gpu.operators, gpu.waits


def our_step(gpu, cache, config):
    network, rows, targets = cache.new_network(Run(config, 0)), cache.train_rows(config), cache.targets(config)
    stepper = Stepper(network, config, rows, cache.micro_batch_plan(network, config), "bf16")
    return count(gpu, lambda: stepper.step(rows, targets, rate_factor=1, seed=[0]))


def padded_call(gpu, cache, config):
    """The encoder's own forward and backward pass, without any head, loss or optimiser."""
    encoder = cache.new_network(Run(config, 0)).encoder.train()
    texts = [document.text for document in cache.job.data.train]
    batch = cache.tokenizer(config.model)(texts, padding=True, truncation=True, max_length=256, return_tensors="pt")
    ids, mask = batch["input_ids"].to("cuda"), batch["attention_mask"].to("cuda")

    def work():
        with autocast(cache.device, "bf16"):
            states = encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        states.sum().backward()
        encoder.zero_grad()

    return count(gpu, work)


if __name__ == "__main__":
    torch.set_num_threads(1)
    print("| Encoder | Texts | Our step | One padded call | Ratio | The CRF adds | Our waits |")
    print("|---|---|---|---|---|---|---|")
    for name in ("MiniLM-L6", "RoBERTa-base", "ModernBERT-base", "MPNet-base", "DeBERTa-v3-base"):
        with tempfile.TemporaryDirectory() as folder:
            encoder = make_encoder(name, Path(folder), **NARROW)
            for texts, median in {"sentences": 14, "reviews": 80}.items():
                documents, config = made_up_reviews(skewed_lengths(median, BATCH)), Config(model=name)
                with simulated_gpu() as gpu, fused_kernels():
                    cache = worker_cache("opinions", documents, documents[:1], encoder, TrialResources(1, 1, 2**34, 1))
                    ours, waits = our_step(gpu, cache, config)
                    with_crf, crf_waits = our_step(gpu, cache, config.replace(crf=True))
                    padded, _ = padded_call(gpu, cache, config)
                cells = [name, texts, ours, padded, f"{ours / padded:.2f}", with_crf - ours, max(waits, crf_waits)]
                print(f"| {' | '.join(map(str, cells))} |", flush=True)
