"""Fit the fast model to your camera, with no points to label.

The large model labels frames of the recording, and teaches the fast one. Then type how many people
are in the few frames that it writes out, and run it again with --totals to remove the steady error.
"""

import argparse

from lstn_jax.cli.dataset_flags import user_path
from lstn_jax.errors import InputError
from lstn_jax.files import bundled_folder

EXAMPLE = "lstn adapt lobby.mp4 --workdir=runs/lobby"
MOST_FRAMES = 5000


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a video, or a folder of frames")
    parser.add_argument(
        "--workdir", required=True, type=user_path, metavar="RUN", help="the folder for this run"
    )
    parser.add_argument(
        "--totals", type=user_path, metavar="FILE.csv", help="people in a few frames: frame,count"
    )
    parser.add_argument(
        "--frames", type=int, default=200, metavar="N", help="how many to label (default: 200)"
    )
    parser.add_argument(
        "--teacher", default="large", metavar="MODEL", help="who labels them (default: large)"
    )
    parser.set_defaults(config=str(bundled_folder("configs") / "custom.py"))


def run(args: argparse.Namespace) -> None:
    if not 2 <= args.frames <= MOST_FRAMES:
        raise InputError(f"--frames is {args.frames}. It must be from 2 to {MOST_FRAMES}.")

    from lstn_jax.config_files import load_config
    from lstn_jax.settings import check
    from lstn_jax.video.sources import find_sources

    config = load_config(args.config, args.overrides)
    check(config)
    source, *others = find_sources([args.source])
    if others:
        raise InputError(f"{args.source}: holds {len(others) + 1} videos. Give one of them.")

    from lstn_jax.training.adaptation import Adaptation
    from lstn_jax.training.run_folder import RunFolder

    adaptation = Adaptation(config, RunFolder(args.workdir), args.teacher, args.frames)
    metrics = adaptation.fit(source, args.totals)
    student = metrics["against_teacher"]
    print(
        f"Mean difference from the teacher on {student['validation']['frames']} held-out, "
        f"model-labelled frames: {student['validation']['mae']:.2f} people."
    )
    if student.get("comparison", {}).get("kept") == "before":
        print(
            "Training took it further from the teacher, so the shipped model is kept. "
            "Try a longer recording, or more --frames, in a new --workdir."
        )
    if totals := metrics.get("totals"):
        print(f"{'frame':>8}{'typed':>8}{'before':>8}{'after':>8}")
        for row in totals:
            print("{frame:8}{typed:8}{before:8.1f}{after:8.1f}".format(**row))
    else:
        folder = args.workdir / "to_count"
        print(
            f"To remove the steady error, count the people in each picture in {folder}, type the "
            f"totals into its totals.csv, and add to this command --totals={folder / 'totals.csv'}"
        )
    print(f"Model: {args.workdir / 'model'}")
