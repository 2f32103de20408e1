"""A clip's labelled frames at the working size, decoded on every core."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lstn_jax.annotations.clip import MARGIN, Clip
from lstn_jax.errors import InputError
from lstn_jax.ops.preprocessing import Size, same_shape, to_working
from lstn_jax.parallel import map_ahead

FRAMES_PER_JOB = 10


@dataclass(frozen=True, eq=False)
class LabelledFrame:
    clip: Clip
    index: int
    pixels: np.ndarray
    heads_xy: np.ndarray  # In the working pixels, and inside the frame.
    detail: np.ndarray | None = None  # The source frame, if it was asked for.


def jobs(clips: Iterable[Clip]) -> Iterator[tuple[Clip, list[int]]]:
    """Short runs of labelled frames, each a piece of work for one thread."""
    for clip in clips:
        indices = list(clip.heads_xy)
        for start in range(0, len(indices), FRAMES_PER_JOB):
            yield clip, indices[start : start + FRAMES_PER_JOB]


def read_labelled(
    clip: Clip, indices: Sequence[int], working_hw: Size, detail: bool = False
) -> Iterator[LabelledFrame]:
    for index, source in zip(indices, clip.frames.read(indices), strict=True):
        _check_fit(clip, index, source.shape[:2])
        pixels = to_working(source, working_hw)
        fractions = clip.heads_xy[index] / source.shape[1::-1]
        heads_xy = fractions.clip(0, 1) * pixels.shape[1::-1]
        yield LabelledFrame(clip, index, pixels, heads_xy, source if detail else None)


def labelled_frames(
    clips: Iterable[Clip], working_hw: Size, detail: bool = False
) -> Iterator[LabelledFrame]:
    done = map_ahead(lambda job: list(read_labelled(*job, working_hw, detail)), jobs(clips))
    return itertools.chain.from_iterable(done)


def _check_fit(clip: Clip, index: int, frame_hw: Size) -> None:
    frame = f"{clip.name}: frame {index} is {frame_hw[1]}x{frame_hw[0]}"
    heads_xy = clip.heads_xy[index]
    outside = (np.abs(heads_xy / frame_hw[::-1] - 0.5) > 0.5 + MARGIN).any(axis=1)
    if outside.any():
        x, y = heads_xy[outside][0]
        raise InputError(
            f"{frame}, but has a head at ({x:g}, {y:g}). "
            "Use frames of the size that they were labelled at."
        )
    if clip.roi is not None and not same_shape(clip.roi.shape, frame_hw):
        raise InputError(
            f"{frame}, but its region of interest is for {clip.roi.shape[1]}x{clip.roi.shape[0]}. "
            "Use frames of that shape."
        )
