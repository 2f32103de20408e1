"""UCSD, as its publisher ships it."""

from pathlib import Path

import numpy as np

from lstn_jax.annotations.clip import Clip, Splits
from lstn_jax.annotations.layout import existing_frames, find_once
from lstn_jax.annotations.matlab import matlab_file, points_by_frame

CLIPS = {"train": (3, 4, 5, 6), "test": (0, 1, 2, 7, 8, 9)}  # Frames 601 to 1400 train.


def read_ucsd(folder: Path) -> Splits:
    roi_file = find_once(folder, "vidf1_33_roi_mainwalkway.mat")
    first_clip = find_once(folder, "vidf/vidf1_33_000.y", "vidf1_33_000.y")
    with matlab_file(roi_file, "`roi.mask`") as variables:
        roi = np.atleast_2d(variables["roi"]["mask"]).astype(bool)

    def clip(name: str) -> Clip:
        with matlab_file(roi_file.with_name(f"{name}_frame_full.mat"), "`frame{i}.loc`") as labels:
            # A later release wraps the same cells in `fgt`.
            heads_xy = points_by_frame(labels.get("fgt", labels)["frame"])
        frames = first_clip.with_name(f"{name}.y")
        paths = [frames / f"{name}_f{index + 1:03}.png" for index in range(len(heads_xy))]
        inside = {index: _inside(heads, roi) for index, heads in enumerate(heads_xy)}
        return Clip(name, existing_frames(paths), inside, roi)

    return {
        split: [clip(f"vidf1_33_{number:03}") for number in numbers]
        for split, numbers in CLIPS.items()
    }


def _inside(heads_xy: np.ndarray, roi: np.ndarray) -> np.ndarray:
    """Drops, rather than clamps, points off the image: only that gives the publisher's counts."""
    heads_xy = heads_xy[((heads_xy >= 0) & (heads_xy < roi.shape[::-1])).all(axis=1)]
    columns, rows = heads_xy.astype(int).T
    return heads_xy[roi[rows, columns]]
