"""On a GPU: our step against Trainer's best, and predicted against real memory. It prints a Markdown table.

It needs no network, no data, and none of Ray, Optuna and MLflow. `make test-gpu` runs it.
Exits with 1 if a prediction is under the real peak.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import torch
from contenders import Case, tokens_per_second
from encoders import ENCODERS, made_up_reviews, make_encoder, skewed_lengths
from memory import measure

from aspectune.planning.resources import TrialResources, this_machine
from aspectune.trainables.device import choose_precision
from aspectune.units import MIB

BATCH = 32
MEDIAN_WORDS = {"sentences": (14, 64), "reviews": (80, 256)}  # and the length at which memory is measured


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    usual = ["MiniLM-L6", "RoBERTa-base", "ModernBERT-base", "MPNet-base", "DeBERTa-v3-base"]
    parser.add_argument("--encoder", choices=ENCODERS, nargs="+", default=usual)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--cpu", action="store_true", help="try the script itself where there is no GPU")
    args = parser.parse_args()
    machine = this_machine(allow_gpu=not args.cpu)
    if not machine.gpu_count and not args.cpu:
        sys.exit("torch finds no GPU.")
    resources = TrialResources(min(machine.cores, 4), min(machine.gpu_count, 1), machine.gpu_memory or machine.ram, 1)
    precision = choose_precision(torch.device(resources.device), "auto")
    device_name = "CPU" if args.cpu else torch.cuda.get_device_name()
    print(f"{device_name}, {precision}, torch {torch.__version__}, batch {BATCH}\n")
    print("| Encoder | Texts | Our tokens a second | Over `Trainer` at its best | Peak, MiB | Predicted over real |")
    print("|---|---|---|---|---|---|")
    is_safe = True
    for name in args.encoder:
        with tempfile.TemporaryDirectory() as folder:
            encoder = make_encoder(name, Path(folder))
            for texts, (median, length) in MEDIAN_WORDS.items():
                documents = made_up_reviews(skewed_lengths(median, BATCH * args.steps))
                case = Case(encoder, documents, BATCH, args.steps, max(1, args.steps // 4), resources)
                ours, best = (tokens_per_second(case, who, precision) for who in ("ours", "Trainer, grouped"))
                plan, real = measure(encoder, "opinions", BATCH, length, resources, precision)
                ratio = plan.peak([length] * BATCH) / real
                is_safe &= ratio >= 1
                print(
                    f"| {name} | {texts} | {ours:,.0f} | {ours / best:.1f}x | {real / MIB:,.0f} | {ratio:.2f} |",
                    flush=True,
                )
    sys.exit(not is_safe)


if __name__ == "__main__":
    main()
