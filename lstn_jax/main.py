"""The `lstn` command: flags, dispatch and exit codes."""

import argparse
import importlib
import os
import re
import runpy
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from lstn_jax import __version__, runtime
from lstn_jax.cli.dataset_flags import user_path
from lstn_jax.errors import InputError

# Each is a module in `cli` with a docstring, `EXAMPLE`, `add_flags(parser)` and `run(args)`.
COMMANDS = (
    "count",
    "report",
    "adapt",
    "train",
    "prepare",
    "evaluate",
    "tables",
    "inspect",
    "suggest",
    "export",
    "generate",
)
OVERRIDE = "--config."


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # Argparse quotes the word that it did not expect, and a stream's URL can hold a password.
        super().error(re.sub(r"(\w+)://.*", r"\1://...", message, flags=re.DOTALL))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="lstn",
        description="Count the people in a video. With no command, it trains.",
        epilog="example:\n  lstn train --config=configs/synthetic.py --workdir=runs/demo",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"lstn-jax {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = importlib.import_module(f"lstn_jax.cli.{name}")
        command = commands.add_parser(
            name,
            help=(module.__doc__ or "").partition("\n")[0],
            description=module.__doc__,
            epilog=f"example:\n  {module.EXAMPLE}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.add_flags(command)
        command.add_argument(
            "--register",
            action="append",
            default=[],
            type=user_path,
            metavar="FILE.py",
            help="first run this file of yours, which adds a regressor, a preset or a dataset",
        )
        command.set_defaults(run=module.run)
    return parser


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    # A setting's flag is not known until its config is loaded, so these are taken out first.
    flags, overrides = [], {}
    words = iter(argv)
    for word in words:
        if word.startswith(OVERRIDE):
            name, equals, value = word.removeprefix(OVERRIDE).partition("=")
            overrides[name] = value if equals else next(words, "")
        else:
            flags.append(word)
    if not argv:
        flags = ["--help"]
    elif argv[0].startswith("-") and argv[0] not in ("-h", "--help", "--version"):
        flags.insert(0, "train")
    parser = _parser()
    args = parser.parse_args(flags)
    if overrides and not {"config", "datasets"} & vars(args).keys():
        parser.error(f"{OVERRIDE}{next(iter(overrides))} goes with a command that takes --config")
    args.overrides = overrides
    return args


def _register(path: Path) -> None:
    """Only ever on the user's word: a saved model names its regressor, but no file to run."""
    if path.suffix != ".py" or not path.is_file():
        raise InputError(f"{path}: there is no such Python file. Correct --register.")
    runpy.run_path(str(path))


def main(argv: Sequence[str]) -> int:
    """Runs one command and returns its exit code."""
    args = _parse(argv)
    try:
        for path in args.register:
            _register(path)
        return args.run(args) or 0
    except InputError as error:
        print(f"lstn: error: {error}", file=sys.stderr)
    except BrokenPipeError:
        # Or Python would complain again when it flushes standard output at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        fault = f"{error.filename}: {error.strerror}" if error.filename else error
        print(f"lstn: error: {fault}. Check the path, its rights and free space.", file=sys.stderr)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 2


def run() -> None:
    runtime.configure()
    sys.exit(main(sys.argv[1:]))


if __name__ == "__main__":
    run()
