"""Show what was read from a dataset, as numbers and as frames with their points drawn."""

import argparse
from typing import TYPE_CHECKING, Any

from lstn_jax.cli.dataset_flags import add_dataset_flags, read_dataset_flags, user_path
from lstn_jax.cli.output_paths import add_result_flags, check_result_flags
from lstn_jax.files import write_json

if TYPE_CHECKING:
    from lstn_jax.annotations.clip import Clip

EXAMPLE = "lstn inspect --config=configs/mall.py --data=mall_dataset"
SHEET_FRAMES = 9


def add_flags(parser: argparse.ArgumentParser) -> None:
    add_dataset_flags(parser)
    add_result_flags(parser, picture="frames with their points (default: runs/DATASET_labels.png)")


def run(args: argparse.Namespace) -> None:
    config, data = read_dataset_flags(args)
    check_result_flags(args)

    from lstn_jax.data.frames import labelled_frames
    from lstn_jax.data.registry import clips_for
    from lstn_jax.data.splits import thin_out
    from lstn_jax.ops.preprocessing import USUAL_HW
    from lstn_jax.pictures import draw_contact_sheet

    splits = clips_for(config.dataset, data)
    everything = [clip for clips in splits.values() for clip in clips]
    size_hw = config.dataset.working_hw or USUAL_HW
    shown = list(labelled_frames(thin_out(everything, SHEET_FRAMES), size_hw))
    by_split = {split: _summary(clips) for split, clips in splits.items()}
    overall = _summary(everything)

    print(f"{config.dataset.name:<14}{'clips':>7}{'frames':>8}{'points':>10}  people in a frame")
    for name, row in {**by_split, "all": overall}.items():
        print(
            f"{name:<14}{row['clips']:7}{row['labelled_frames']:8}{row['points']:10}  "
            f"{row['least_count']} to {row['greatest_count']}, mean {row['mean_count']:.1f}"
        )
    if args.json:
        write_json(args.json, {**overall, "splits": by_split})
    picture = args.picture or user_path(f"runs/{config.dataset.name}_labels.png")
    draw_contact_sheet(shown, picture)
    print(f"Picture: {picture}")


def _summary(clips: list["Clip"]) -> dict[str, Any]:
    import numpy as np

    frames = [heads_xy for clip in clips for heads_xy in clip.heads_xy.values()]
    counts = [len(heads_xy) for heads_xy in frames]
    return {
        "clips": len(clips),
        "labelled_frames": len(frames),
        "points": sum(counts),
        "mean_xy": np.concatenate(frames).mean(axis=0).tolist() if any(counts) else None,
        "least_count": min(counts),
        "greatest_count": max(counts),
        "mean_count": sum(counts) / len(counts),
    }
