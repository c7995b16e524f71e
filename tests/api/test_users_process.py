"""A program that calls us finds its libraries set as it left them."""

import json
import os
import subprocess
import sys

from helpers import ROOT, SMALLEST

PROGRAM = """
import csv, json, logging, os, sys
import mlflow, optuna, torch

def settings():
    return {
        **os.environ,
        "csv": csv.field_size_limit(),
        "levels": [logging.getLogger("mlflow").level, optuna.logging.get_verbosity()],
        "handlers": len(logging.root.handlers),
        "cudnn": torch.backends.cuda.cudnn_sdp_enabled(),
        "threads": torch.get_num_threads(),
        "seed": torch.initial_seed(),
    }

torch.set_num_threads(3)
torch.manual_seed(7)
before = settings()
import aspectune
folder = sys.argv[1]
aspectune.train(out=f"{folder}/model", train=f"{folder}/reviews.csv", model=sys.argv[2], progress=False)
aspectune.load(f"{folder}/model").predict(["Soup"])
aspectune.register(f"{folder}/sweep", "from a program", format="onnx")
after = settings()
print(json.dumps([name for name in after | before if after.get(name) != before.get(name)]))
"""
DOCUMENTED = {"ORT_DISABLE_TELEMETRY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"}
SET_BY_LIBRARIES = {"KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK", "TORCHINDUCTOR_CACHE_DIR"}  # as they are imported


def test_training_predicting_and_registering_change_no_setting(stored_auto):
    env = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_HTTP")}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, stored_auto, SMALLEST], capture_output=True, text=True, env=env, cwd=ROOT
    )
    assert done.returncode == 0, done.stderr
    assert set(json.loads(done.stdout)) - DOCUMENTED - SET_BY_LIBRARIES == set()
