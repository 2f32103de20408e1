"""Score a model on every frame of a dataset's test split."""

import argparse

from lstn_jax.cli.dataset_flags import (
    add_dataset_flags,
    default_workdir,
    read_dataset_flags,
)
from lstn_jax.cli.output_paths import add_result_flags, check_result_flags
from lstn_jax.cli.scores import print_scores
from lstn_jax.errors import InputError
from lstn_jax.files import write_json

EXAMPLE = "lstn evaluate --config=configs/mall.py --data=mall_dataset --model=runs/mall_paper"


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_dataset_flags(parser)
    parser.add_argument(
        "--model", help="fast, large, or a run's folder (default: this config's default --workdir)"
    )
    parser.add_argument(
        "--split",
        choices=("test", "validation", "train"),
        default="test",
        help="the frames to score (default: test)",
    )
    add_result_flags(parser, picture="frames, densities and the count over time")


def run(args: argparse.Namespace) -> None:
    config, data = read_dataset_flags(args)
    check_result_flags(args)

    from lstn_jax.data.registry import clips_for
    from lstn_jax.data.splits import hold_out
    from lstn_jax.evaluation import evaluate
    from lstn_jax.models.saved import read_model

    splits = clips_for(config.dataset, data)
    model = read_model(args.model or default_workdir(config))
    if args.split != "test":
        share = config.dataset.validation_share
        splits["train"], splits["validation"] = hold_out(splits["train"], share)
    elif "test" not in splits:
        raise InputError(f"{data}: has no test split. Add it, or use --split=validation.")
    scored = evaluate(model, splits[args.split], f"Scoring {args.split}")
    metrics = {
        args.split: scored.scores(),
        f"{args.split}_clips": scored.scores_by_clip(),
        f"{args.split}_details": scored.details(),
    }
    print_scores(metrics, config.dataset.name)
    if args.json:
        write_json(args.json, metrics)
    if args.picture:
        from lstn_jax.pictures import draw_summary

        draw_summary(scored, args.split, args.picture)
