"""A slow model labels frames of a camera, for a fast one to learn from."""

import csv
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from tqdm import tqdm

from lstn_jax.annotations.clip import Frames
from lstn_jax.errors import InputError
from lstn_jax.files import remove_drafts, written_whole
from lstn_jax.inference.counter import CrowdCounter
from lstn_jax.inference.heads import head_positions
from lstn_jax.inference.predictor import CALLS_AT_ONCE
from lstn_jax.parallel import map_ahead
from lstn_jax.video.images import to_jpeg

POINTS = "model_labelled.csv"
JPEG_QUALITY = 95
TO_COUNT = 5


def write_labels(
    teacher: CrowdCounter, frames: Frames, indices: list[int], folder: Path, name: str
) -> None:
    """Makes a folder that `configs/custom.py` reads. Each image is named for its frame."""
    remove_drafts(folder)
    with written_whole(folder) as draft:
        draft.mkdir()

        def label(item: tuple[int, np.ndarray]) -> list[tuple[object, ...]]:
            index, pixels = item
            result = teacher.count(pixels)
            if result.status == "blank":
                return []
            image = f"{index:06}.jpg"
            (draft / image).write_bytes(to_jpeg(pixels, quality=JPEG_QUALITY))
            heads_xy = head_positions(result.density, result.frame_hw).round(1).tolist()
            return [(image, x, y, *pixels.shape[1::-1]) for x, y in heads_xy or [("", "")]]

        numbered = zip(indices, frames.read(indices), strict=True)
        labelled = map_ahead(label, numbered, most_threads=CALLS_AT_ONCE)
        progress = tqdm(labelled, "Labelling", len(indices), unit="frame", mininterval=1)
        rows = [row for some in progress for row in some]
        if len({image for image, x, *_ in rows if x != ""}) < 2:
            raise InputError(
                f"{name}: the teacher finds people in fewer than two of its frames. "
                "Give a longer recording, with people in it."
            )
        with (draft / POINTS).open("w", newline="") as file:
            csv.writer(file).writerows([("image", "x", "y", "width", "height"), *rows])


def ask_for_totals(counts: Mapping[int, int], frames: Frames, folder: Path) -> None:
    """Makes a folder with a few frames to count by hand, and a table for their totals."""
    # Spread over time, and of each stretch a busy one: it tells more about the share missed.
    peopled = [index for index, count in counts.items() if count]
    stretches = np.array_split(peopled, min(TO_COUNT, len(peopled)))
    chosen = [sorted(s.tolist(), key=counts.__getitem__)[len(s) * 2 // 3] for s in stretches]
    with written_whole(folder) as draft:
        draft.mkdir()
        for index, pixels in zip(chosen, frames.read(chosen), strict=True):
            (draft / f"frame_{index}.jpg").write_bytes(to_jpeg(pixels, quality=JPEG_QUALITY))
        (draft / "totals.csv").write_text("frame,count\n" + "".join(f"{i},\n" for i in chosen))
