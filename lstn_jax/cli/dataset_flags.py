"""The flags of every command that reads a dataset."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ml_collections import ConfigDict


def add_dataset_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        required=True,
        metavar="FILE.py[:PRESET]",
        help="the dataset and preset; change one setting with --config.NAME=VALUE",
    )
    parser.add_argument(
        "--data",
        type=user_path,
        metavar="DIR",
        help="the dataset as published, unpacked, or the folder above it (default: data/DATASET)",
    )


def user_path(text: str) -> Path:
    """Shells leave the tilde in `--flag=~/path` as it is."""
    return Path(text).expanduser()


def read_dataset_flags(args: argparse.Namespace) -> tuple["ConfigDict", Path]:
    from lstn_jax.config_files import load_config
    from lstn_jax.settings import check

    config = load_config(args.config, args.overrides)
    check(config)
    return config, args.data or Path("data") / config.dataset.name


def default_workdir(config: "ConfigDict") -> Path:
    return Path("runs") / f"{config.dataset.name}_{config.preset}"
