"""Count the people in each frame of videos, images or folders."""

import argparse

EXAMPLE = "lstn count lobby.mp4 --model=runs/mall_fast --csv=counts.csv"


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE")


def run(args: argparse.Namespace) -> int:
    raise NotImplementedError
