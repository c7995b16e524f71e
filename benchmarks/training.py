"""Training speed on a CPU: Aspectune and Trainer in turn, each in a process of its own. It prints a Markdown table."""

import argparse
import os
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import torch
from common import DATA, MINILM, RESTAURANTS, in_new_process
from contenders import Case, tokens_per_second
from encoders import make_encoder

from aspectune.data.read import read_labelled
from aspectune.models import cpu
from aspectune.models.encoder import resolve
from aspectune.models.fast.linear import operations_per_second
from aspectune.planning.resources import TrialResources
from aspectune.trainables.device import autocast

PUBLISHED = {
    "MiniLM-L6": MINILM,
    "RoBERTa-base": "FacebookAI/roberta-base",
    "ModernBERT-base": "answerdotai/ModernBERT-base",
    "MPNet-base": "sentence-transformers/all-mpnet-base-v2",
}
RANDOM = ["ELECTRA-small", "DeBERTa-v3-base"]
TEXTS = {  # the file, and the batch size
    "sentences": (RESTAURANTS, 32),
    "reviews": (DATA / "semeval2016" / "ABSA16_Restaurants_Train_English_SB2.xml", 16),
}
PRECISION = "bf16" if cpu.HAS_FAST_BF16 else "fp32"


def time_cases(cases, contender, precision, seed):
    return [tokens_per_second(case, contender, precision, seed) for case in cases]


def matrix_rate(threads):
    torch.set_num_threads(threads)
    with autocast(torch.device("cpu"), PRECISION):
        return operations_per_second(torch.device("cpu"))


def compare(name, encoder, args):
    steps = 12 if encoder.body_parameters < 30e6 else 4
    resources = TrialResources(args.threads, 0, 2**34, 1)
    cases = [
        Case(encoder, read_labelled(file, log_reading=False).documents, batch_size, steps, steps // 4, resources)
        for file, batch_size in TEXTS.values()
    ]
    rounds = []
    for seed in range(args.rounds):
        ours = in_new_process(time_cases, cases, "ours", PRECISION, seed)
        rate = matrix_rate(args.threads)
        best = in_new_process(time_cases, cases, "Trainer, grouped", PRECISION, seed)
        plain = [float("nan")] * len(cases)
        if name in args.plain:
            fewer = [replace(case, steps=steps // 2, warm_steps=1) for case in cases]
            plain = in_new_process(time_cases, fewer, "Trainer", "fp32", seed)
        rounds.append(
            [
                (own, own / at_best, own / as_it_comes, 6 * encoder.body_parameters * own / rate, rate / 1e9)
                for own, at_best, as_it_comes in zip(ours, best, plain, strict=True)
            ]
        )
    for texts, figures in zip(TEXTS, zip(*rounds, strict=True), strict=True):
        speed, over_best, over_plain, share, rate = map(statistics.median, zip(*figures, strict=True))
        plain_cell = f"{over_plain:.1f}x" if name in args.plain else ""
        print(
            f"| {name} | {texts} | {speed:,.0f} | {over_best:.1f}x | {plain_cell} | {share:.0%} of {rate:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", choices=[*PUBLISHED, *RANDOM], nargs="+", default=[*PUBLISHED, *RANDOM])
    parser.add_argument(
        "--plain", nargs="*", default=["MiniLM-L6", "ModernBERT-base"], help="also against plain Trainer"
    )
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=1, help="the table gives their median")
    args = parser.parse_args()
    print(f"In {PRECISION}, on {args.threads} threads\n")
    print("| Encoder | Texts | Our tokens a second | Over `Trainer` at its best | As it comes | Share of GFLOP/s |")
    print("|---|---|---|---|---|---|")
    for name in args.encoder:
        with tempfile.TemporaryDirectory() as folder:
            compare(
                name, resolve(PUBLISHED[name]) if name in PUBLISHED else make_encoder(name, Path(folder), MINILM), args
            )
