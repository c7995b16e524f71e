"""The commands. Each has a file of its name with `SUMMARY`, `add_flags` and `run`, and calls the public API."""

from aspectune.cli.commands import (
    auto,
    best,
    check,
    clean,
    confirm,
    demo,
    evaluate,
    export,
    fetch,
    finish,
    label,
    plan,
    predict,
    pretrain,
    register,
    report,
    resume,
    review,
    score,
    status,
    summarize,
    sweep,
    train,
    ui,
)

COMMANDS = (
    *(demo, auto, check, plan, sweep, train, pretrain, label, resume, confirm, finish),
    *(status, best, report, export, register, ui, clean),
    *(evaluate, predict, summarize, review, score, fetch),
)
"""In the order of `--help`."""
