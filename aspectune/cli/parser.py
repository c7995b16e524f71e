"""The parser of the command line. No command imports anything slow before it runs, so that `--help` is instant."""

from argparse import ArgumentParser
from typing import Any, NoReturn

from aspectune import __version__
from aspectune.cli.commands import COMMANDS
from aspectune.errors import safe_message


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(safe_message(message))  # it quotes the arguments, which may hold a password


class _CommandParser(_Parser):
    """Lets flags stand between positional arguments, as in `predict MODEL --then OTHER FILE`."""

    _is_parsing = False

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self._is_parsing:  # intermixed parsing calls back here
            return super().parse_known_args(args, namespace)
        self._is_parsing = True
        try:
            return self.parse_known_intermixed_args(args, namespace)
        finally:
            self._is_parsing = False


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="aspectune",
        description="Find the best way to fine-tune an encoder for aspect-based sentiment analysis.",
        epilog="Start with `aspectune demo`. Exit codes: 0 success, 1 failure, 2 bad input, 130 Ctrl-C.",
    )
    parser.add_argument("--version", action="version", version=f"aspectune {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True, parser_class=_CommandParser)
    for command in COMMANDS:
        name = command.__name__.rpartition(".")[2]
        subparser = subparsers.add_parser(name, help=command.SUMMARY, description=command.SUMMARY, allow_abbrev=False)
        subparser.set_defaults(run=command.run)
        command.add_flags(subparser)
    return parser
