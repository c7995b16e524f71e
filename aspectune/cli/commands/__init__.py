"""The commands. Each has a file of its name with `SUMMARY`, `add_flags` and `run`, and calls the public API."""

from aspectune.cli.commands import (
    best,
    check,
    confirm,
    demo,
    evaluate,
    export,
    fetch,
    plan,
    predict,
    register,
    report,
    resume,
    score,
    status,
    sweep,
    train,
    ui,
)

COMMANDS = (
    *(demo, check, plan, sweep, train, resume, confirm),
    *(status, best, report, export, register, ui),
    *(evaluate, predict, score, fetch),
)
"""In the order of `--help`."""
