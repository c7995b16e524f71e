import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

import aspectune
from aspectune.cli import flags
from aspectune.terminal import show, show_json

SUMMARY = "have a language model label texts, for --weak"


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("texts", metavar="TEXTS", help="a table, or a file with one text a line")
    flags.add_json(parser)
    parser.add_argument(
        "--endpoint",
        required=True,
        metavar="URL",
        help="of an OpenAI-compatible server, such as http://localhost:11434/v1; any key goes into ASPECTUNE_LLM_KEY",
    )
    parser.add_argument("--llm", required=True, metavar="NAME", help="the model's name on that server")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="ending in .jsonl, .csv or .xlsx")
    parser.add_argument("--examples", action="append", metavar="FILE", help="your labelled texts; may be repeated")
    flags.add_categories(parser)
    parser.add_argument("--limit", metavar="N", help="try it on the first N texts")
    parser.add_argument("--max-examples", default="50", metavar="N", help="in each prompt (default: 50)")
    parser.add_argument("--parallel", default="8", metavar="N", help="requests at once (default: 8)")
    flags.add_data(parser)


def run(args: Namespace) -> None:
    names = ("endpoint", "llm", "out", "examples", "categories", "limit", "max_examples", "parallel")
    weak = aspectune.label(
        args.texts, settings=flags.data_overrides(args), **{one: getattr(args, one) for one in names}
    )
    if args.json:
        show_json(weak)
        return
    from aspectune.labelling.run import in_words

    show(f"Wrote {weak.labelled:,} texts to {weak.file}, model-labelled by {weak.llm}.")
    if weak.left_out:
        show(f"Left out: {in_words(weak.left_out)}.")
    if weak.teacher:
        show(f"On held-back texts of yours, its f1 is {weak.teacher['f1']:.3f}.")
    show(f"{weak.requests:,} requests took {weak.prompt_tokens:,} tokens in and {weak.completion_tokens:,} out.")
    if weak.not_asked:
        show(f"Look at the file. The same command without --limit labels the other {weak.not_asked:,} texts.")
        return
    command = ["aspectune", "train", *(f"--train={file}" for file in args.examples or ()), f"--weak={weak.file}"]
    command += [f"--categories={args.categories}"] if args.categories else []
    show(f"Next: {shlex.join(command)} --out my-model")
