"""A live search on SemEval restaurants with MiniLM-L6: `Trainer.hyperparameter_search` first, then ours.

Both get the same train, dev and test documents, all cores, and the same ranges. Ours gets a fifth of the wall time.
"""

import argparse
import copy
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import MINILM, RESTAURANTS, RESTAURANTS_TEST, in_new_process

from aspectune.search.state.study import Study

FLAGS = {"task": "aspects", "train": RESTAURANTS, "test": RESTAURANTS_TEST, "model": MINILM}
AS_TRAINER = ["search.priors=false", "baseline=false", "space.threshold=0.5", "space.head_learning_rate=null"]
AS_TRAINER += ["space.label_prior=false", "space.pooling=cls", "space.dropout=0.1"]


def trainer_search(trials, scratch):
    """It is credited with its best epoch, not its last, and its clock starts after our reading of the data."""
    import optuna
    import transformers
    from sklearn.metrics import f1_score

    from aspectune.planning.inputs import read_inputs
    from aspectune.spaces.overrides import shortcuts
    from aspectune.spaces.sweep_file import load_spec

    inputs = read_inputs(load_spec(None, shortcuts("", **FLAGS)))
    started, task, space, labels = time.time(), inputs.task, inputs.spaces[MINILM], inputs.schema.labels
    tokenizer, best = transformers.AutoTokenizer.from_pretrained(MINILM), {"dev": -1}

    def examples(documents):
        targets = (task.examples.target(document, inputs.schema) for document in documents)
        return [
            {**tokenizer(document.text, truncation=True), "labels": [float(n in target) for n in range(len(labels))]}
            for document, target in zip(documents, targets, strict=True)
        ]

    def suggest(trial):
        rate, epochs, warmup = space["learning_rate"], space["epochs"], space["warmup"]
        return {
            "learning_rate": trial.suggest_float("learning_rate", rate.low, rate.high, log=True),
            "per_device_train_batch_size": trial.suggest_categorical(
                "per_device_train_batch_size", space["batch_size"].values
            ),
            "num_train_epochs": trial.suggest_int("num_train_epochs", epochs.low, epochs.high),
            "warmup_steps": trial.suggest_float("warmup_steps", warmup.low, warmup.high),  # a share, being under 1
            "weight_decay": trial.suggest_categorical("weight_decay", space["weight_decay"].values),
        }

    class KeepBest(transformers.TrainerCallback):
        def on_evaluate(self, args, state, control, metrics, model, **_):
            if metrics["eval_f1"] > best["dev"]:
                best.update(dev=metrics["eval_f1"], at=time.time() - started, weights=copy.deepcopy(model.state_dict()))

    def new_model():
        return transformers.AutoModelForSequenceClassification.from_pretrained(
            MINILM, num_labels=len(labels), problem_type="multi_label_classification"
        )

    trainer = transformers.Trainer(
        model_init=new_model,
        args=transformers.TrainingArguments(
            scratch,
            warmup_steps=0.0,
            eval_strategy="epoch",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            use_cpu=True,
        ),
        train_dataset=examples(inputs.data.train),
        eval_dataset=examples(inputs.data.dev),
        processing_class=tokenizer,
        compute_metrics=lambda found: {"f1": f1_score(found.label_ids, found.predictions > 0, average="micro")},
        callbacks=[KeepBest()],
    )
    sampler = optuna.samplers.TPESampler(seed=42)
    trainer.hyperparameter_search(
        suggest, lambda metrics: metrics["eval_f1"], trials, "maximize", "optuna", sampler=sampler
    )
    wall = time.time() - started
    (model := new_model()).load_state_dict(best.pop("weights"))
    print("Trainer's search:", best, wall, flush=True)
    scorer = transformers.Trainer(
        model,
        trainer.args,
        eval_dataset=trainer.eval_dataset,
        processing_class=tokenizer,
        compute_metrics=trainer.compute_metrics,
    )
    return {**best, "wall": wall, "test": scorer.predict(examples(inputs.tests["test"])).metrics["test_f1"]}


def our_search(out, seconds, goal, settings):
    flags = [f"--{name}={value}" for name, value in FLAGS.items()] + [f"--set={setting}" for setting in settings]
    command = [sys.executable, "-m", "aspectune", "sweep", *flags, f"--time={seconds:.0f}s", "--out", out, "--json"]
    started = time.time()
    best = json.loads(subprocess.check_output(command, env={**os.environ, "ASPECTUNE_HOME": str(out.parent)}))
    wall, trials = time.time() - started, Study(out / "study.db").trials()
    reached = [epoch.finished - started for trial in trials for epoch in trial.epochs if epoch.dev["f1"] >= goal]
    scores = {"dev": best["dev"]["f1"], "test": best["test"]["test"]["f1"]}
    return {**scores, "wall": wall, "trials": len(trials), "reached its dev score at": min(reached, default=None)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10, help="Trainer's")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        theirs = in_new_process(trainer_search, args.trials, folder)
        print("Trainer:", theirs, flush=True)
        for name, settings in (("ours", []), ("ours, as Trainer", AS_TRAINER)):
            found = our_search(Path(folder, name), theirs["wall"] / 5, theirs["dev"], settings)
            print(f"{name}:", found, flush=True)
