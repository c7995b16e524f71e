from argparse import ArgumentParser, Namespace
from pathlib import Path

import aspectune
from aspectune.cli import flags
from aspectune.cli.output.scores import print_cross_tables, print_metrics
from aspectune.errors import InputError
from aspectune.terminal import show_json

SUMMARY = "score one or more models on labelled files"


def add_flags(parser: ArgumentParser) -> None:
    flags.add_json(parser)
    flags.add_models(parser)
    parser.add_argument("files", nargs="+", metavar="FILE", help="labelled files; a folder here is one more model")
    flags.add_data(parser)
    flags.add_per_label(parser)


def run(args: Namespace) -> None:
    models = list(dict.fromkeys([args.model, *(name for name in args.files if Path(name).is_dir())]))
    files = {name: name for name in args.files if name not in models}
    if not files:
        raise InputError("every argument is a folder, and so a model. Add a labelled file.")
    settings = flags.data_overrides(args)
    scores = aspectune.evaluate(
        models, files, then=args.then, aspects=flags.aspects(args), categories=args.categories, settings=settings
    )
    if args.json:
        show_json(scores if len(models) > 1 else scores[args.model])
    elif len(models) > 1:
        from aspectune.api.loading import task_of

        print_cross_tables(scores, {model: task_of(model) for model in models}, per_label=args.per_label)
    else:
        print_metrics(list(scores[args.model].items()), per_label=args.per_label)
