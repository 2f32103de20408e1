"""Checks on where a command writes, made before it starts."""

import argparse
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from lstn_jax.cli.dataset_flags import user_path
from lstn_jax.errors import InputError


def add_result_flags(parser: argparse.ArgumentParser, *, picture: str) -> None:
    parser.add_argument("--json", type=user_path, metavar="FILE", help="write the numbers here too")
    parser.add_argument("--picture", type=user_path, metavar="FILE.png", help=f"draw {picture}")


def check_result_flags(args: argparse.Namespace) -> None:
    given = {"--json": args.json, "--picture": args.picture}
    check_outputs({flag: path for flag, path in given.items() if path}, inputs=[])


def check_outputs(outputs: Mapping[str, Path], inputs: Iterable[Path]) -> None:
    """Each output, by its flag, must be writable, and neither an input nor another output."""
    flags: dict[object, str] = {}
    for flag, path in outputs.items():
        if path.is_dir():
            raise InputError(f"{path}: is a folder. Give {flag} the name of a file.")
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
            raise InputError(f"{path}: cannot be written, because of {nearest}. Change {flag}.")
        if (other := flags.setdefault(_identity(path), flag)) != flag:
            raise InputError(f"{path}: is given to both {other} and {flag}. Change one.")
    for path in inputs:
        if clash := flags.get(_identity(path)):
            raise InputError(f"{outputs[clash]}: is an input. Give {clash} another file.")


def _identity(path: Path) -> object:
    """The same for every spelling of a path, and for links to it."""
    if not path.exists():
        return path.resolve()
    status = path.stat()
    return status.st_dev, status.st_ino
