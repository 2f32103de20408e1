"""Prepare a dataset, train both stages and score the test split.

The same command again resumes.
"""

import argparse
import contextlib
import re
from pathlib import Path

from lstn_jax.cli.dataset_flags import (
    add_dataset_flags,
    default_workdir,
    read_dataset_flags,
    user_path,
)
from lstn_jax.cli.scores import print_scores
from lstn_jax.errors import InputError

EXAMPLE = "lstn train --config=configs/mall.py:fast --data=mall_dataset --config.seed=1"


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_dataset_flags(parser)
    parser.add_argument(
        "--workdir",
        type=user_path,
        metavar="RUN",
        help="the folder for this run (default: runs/DATASET_PRESET)",
    )
    parser.add_argument("--init_from", metavar="MODEL", help="start from this model's weights")
    parser.add_argument(
        "--skip_test",
        action="store_true",
        help="score only the validation frames, while you choose settings",
    )
    several = parser.add_argument_group(
        "several hosts", "Run the command on each, with --cluster or with the other three flags."
    )
    several.add_argument(
        "--cluster",
        choices=("slurm", "ompi", "gcetpu", "gketpu"),
        help="ask this scheduler for the hosts",
    )
    several.add_argument("--coordinator", metavar="HOST:PORT", help="host 0, and a free port on it")
    several.add_argument("--hosts", type=int, metavar="N", help="how many processes take part")
    several.add_argument("--host_index", type=int, metavar="I", help="this one's number, from 0")


def _check_hosts(args: argparse.Namespace) -> None:
    flags = {name: getattr(args, name) for name in ("coordinator", "hosts", "host_index")}
    missing = [f"--{name}" for name, value in flags.items() if value is None]
    if not args.cluster and 0 < len(missing) < len(flags):
        raise InputError(f"Training on several hosts also needs {' and '.join(missing)}.")
    if args.coordinator is not None:
        address = re.fullmatch(r"[^/\s]+:(\d+)", args.coordinator)
        if not address or not 0 < int(address[1]) < 2**16:
            raise InputError(f"--coordinator={args.coordinator}: give HOST:PORT, as in node0:8476.")
    if None not in (args.hosts, args.host_index) and not 0 <= args.host_index < args.hosts:
        raise InputError(
            f"--host_index={args.host_index}: it must be 0 or more, and below --hosts={args.hosts}."
        )


def run(args: argparse.Namespace) -> None:
    _check_hosts(args)
    config, data = read_dataset_flags(args)
    workdir: Path = args.workdir or default_workdir(config)

    from lstn_jax.training import cluster
    from lstn_jax.training.experiment import run_experiment

    hosts = cluster.joined(
        detect=args.cluster,
        coordinator=args.coordinator,
        hosts=args.hosts,
        host_index=args.host_index,
    )
    with hosts if args.cluster or args.coordinator else contextlib.nullcontext():
        metrics = run_experiment(
            config, data, workdir, init_from=args.init_from, score_test=not args.skip_test
        )
    if not cluster.is_leader():
        return
    print_scores(metrics, config.dataset.name)
    print(f"Model: {workdir / 'model'}\nPicture: {workdir / 'summary.png'}")
