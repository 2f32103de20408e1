"""Run a grid of datasets, variants and seeds, and write the paper's tables.

The same command again skips finished runs and resumes the rest. --config.NAME=VALUE changes a
setting in each run of this grid. The tables hold every run in the folder, also from earlier grids.
"""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lstn_jax.cli.dataset_flags import user_path
from lstn_jax.cli.output_paths import check_outputs
from lstn_jax.errors import InputError
from lstn_jax.files import written_whole
from lstn_jax.tables.published import PUBLISHED

EXAMPLE = "lstn tables --datasets=mall,ucsd --variants=fast,fast-no_lst --lambdas=0.1,1 --data=data"
INCOMPLETE = 3


def _list_of(kind: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def comma_separated(text: str) -> list[Any]:  # Argparse names it in its error.
        return [kind(part.strip()) for part in text.split(",")]

    return comma_separated


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--datasets",
        type=_list_of(str),
        metavar="NAME|FILE.py,...",
        help=f"bundled configs or your own (default: those found of {','.join(PUBLISHED)})",
    )
    parser.add_argument(
        "--data",
        action="append",
        default=[],
        metavar="[NAME=]DIR",
        help="the folder above the datasets (default: data), or that of one; may be repeated",
    )
    parser.add_argument(
        "--variants",
        type=_list_of(str),
        metavar="NAME,...",
        help="presets, and paper or fast followed by -no_lst or -no_similarity (default: the "
        "paper's methods, fast and accurate, with the ablations)",
    )
    parser.add_argument(
        "--seeds", type=_list_of(int), default=[0, 1, 2], metavar="N,...", help="(default: 0,1,2)"
    )
    parser.add_argument(
        "--lambdas",
        type=_list_of(float),
        default=[],
        metavar="X,...",
        help="also train paper and fast with these weights of LST, scored on validation frames",
    )
    parser.add_argument(
        "--workdir",
        type=user_path,
        default=Path("runs/tables"),
        metavar="DIR",
        help="holds tables.md, and each run as DATASET/VARIANT/seedN (default: runs/tables)",
    )
    parser.add_argument("--skip_test", action="store_true", help="score only validation frames")
    parser.add_argument(
        "--no_train", action="store_true", help="only write the tables, from what is finished"
    )


def run(args: argparse.Namespace) -> int:
    out = args.workdir / "tables.md"
    check_outputs({"--workdir": out}, inputs=[])
    failed = [] if args.no_train else _train(args)

    from lstn_jax.tables.markdown import render
    from lstn_jax.tables.results import read_results

    results = read_results(args.workdir)
    if not results and not failed:
        fix = "Correct --workdir" if args.no_train else "Give the datasets' folder with --data"
        raise InputError(f"{args.workdir}: holds no runs. {fix}.")
    tables = render(results)
    with written_whole(out) as draft:
        draft.write_text(tables, encoding="utf-8")
    print(tables, end="")
    print(f"Tables: {out}", *(f"Failed: {folder}" for folder in failed), sep="\n", file=sys.stderr)
    return INCOMPLETE if failed else 0


def _train(args: argparse.Namespace) -> list[Path]:
    """Returns the folders of the runs that failed."""
    from lstn_jax.tables.grid import Grid, default_variants

    runs = Grid(
        folder=args.workdir,
        datasets=args.datasets or list(PUBLISHED),
        variants=args.variants or default_variants(),
        seeds=args.seeds,
        lambdas=args.lambdas,
        overrides=args.overrides,
        score_test=not args.skip_test,
    ).runs()
    above, given = _read_data_flags(args.data, {run.config.dataset.name for run in runs})

    from lstn_jax.tables.runner import finish, unfinished
    from lstn_jax.tables.sources import find_data

    runs = unfinished(runs)
    data = find_data(runs, above, given, optional=not args.datasets)
    failed = finish([run for run in runs if run.config.dataset.name in data], data)
    return [run.folder for run in failed]


def _read_data_flags(flags: list[str], datasets: set[str]) -> tuple[Path, dict[str, Path]]:
    """The folder above all datasets, and the folders that were given by name."""
    above, given = None, {}
    for flag in flags:
        name, equals, folder = flag.partition("=")
        if equals and name in datasets:
            given[name] = user_path(folder)
        elif above or not user_path(flag).is_dir():
            fault = "is a second folder" if above else "there is no such folder"
            raise InputError(
                f"--data={flag}: {fault}. Give one that holds the datasets, or NAME=DIR for any "
                f"of: {', '.join(sorted(datasets))}."
            )
        else:
            above = user_path(flag)
    return above or Path("data"), given
