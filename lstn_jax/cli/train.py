"""Prepare a dataset, train both stages and score the test split.

The same command again resumes.
"""

import argparse
from pathlib import Path

from lstn_jax.cli.dataset_flags import (
    add_dataset_flags,
    default_workdir,
    read_dataset_flags,
    user_path,
)
from lstn_jax.cli.scores import print_scores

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


def run(args: argparse.Namespace) -> None:
    config, data = read_dataset_flags(args)
    workdir: Path = args.workdir or default_workdir(config)

    from lstn_jax.training.experiment import run_experiment

    metrics = run_experiment(
        config, data, workdir, init_from=args.init_from, score_test=not args.skip_test
    )
    print_scores(metrics, config.dataset.name)
    print(f"Model: {workdir / 'model'}\nPicture: {workdir / 'summary.png'}")
