"""Checks that labels fit their frames."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lstn_jax.annotations.clip import MARGIN
from lstn_jax.annotations.own.marks import Marks, Shape
from lstn_jax.annotations.own.media import Picture
from lstn_jax.errors import InputError
from lstn_jax.ops.preprocessing import Size

# A few heads lie just off the frame. This share, and at least this many, is a mistake.
STRAY_SHARE, LEAST_STRAYS, STRAY_PX = 0.05, 5, 2
# Labels made at a smaller size fill a corner: two thirds of each side, for 720p on 1080p.
CORNER_SHARE, LEAST_CORNER_POINTS, LEAST_CORNER_FRAMES = 0.7, 50, 3


@dataclass(frozen=True, eq=False)
class Labelled:
    marks: Marks
    picture: Picture
    frame_hw: Size
    shapes: Sequence[Shape]  # One for each head.
    heads_xy: np.ndarray


def check_stated_size(marks: Marks, picture: Picture, frame_hw: Size) -> None:
    if marks.size_wh and marks.size_wh != frame_hw[::-1]:
        width, height = marks.size_wh
        raise InputError(
            f"{marks.where()}: was labelled at {width:g}x{height:g}, but {picture} is "
            f"{frame_hw[1]}x{frame_hw[0]} as displayed. Use the frames that were labelled."
        )


def with_strays_moved_in(heads_xy: np.ndarray, frame_hw: Size) -> np.ndarray:
    """Moves a few points to the frame's edge. Many are left for `check_points` to refuse."""
    inside_xy = heads_xy.clip(0, frame_hw[::-1])
    strays = (inside_xy != heads_xy).any(axis=1).sum()
    return heads_xy if _are_many(strays, len(heads_xy)) else inside_xy


def check_points(frames: Sequence[Labelled], *, has_region: bool) -> None:
    """Looks at one file's points together, since few mistakes show in every point."""
    counts = [len(frame.heads_xy) for frame in frames]
    if not any(counts):
        return
    heads_xy = np.concatenate([frame.heads_xy for frame in frames])
    sizes_wh = np.repeat([frame.frame_hw[::-1] for frame in frames], counts, axis=0)

    def refuse(order: int, cause: str) -> InputError:
        frame = frames[int(np.searchsorted(np.cumsum(counts), order, side="right"))]
        shape = [shape for each in frames for shape in each.shapes][order]
        (x, y), (width, height) = heads_xy[order], sizes_wh[order]
        return InputError(
            f"{frame.marks.where(shape)}: has a head at ({x:g}, {y:g}), and {frame.picture} is "
            f"{width}x{height}. {cause}"
        )

    if np.abs(heads_xy).max() <= 1 + MARGIN and (heads_xy % 1).any():
        raise refuse(0, "Every x and y in the file looks like a fraction. Give them in pixels.")
    if (stray := _first_stray(heads_xy, sizes_wh)) is not None:
        if _first_stray(heads_xy[:, ::-1], sizes_wh) is None:
            raise refuse(stray, "All would fit with x and y swapped. Give x across and y down.")
        raise refuse(stray, "Correct the point, or use frames of the size that was labelled.")

    size_is_known = all(frame.marks.size_wh or frame.marks.in_fractions for frame in frames)
    is_enough = len(heads_xy) >= LEAST_CORNER_POINTS and len(frames) >= LEAST_CORNER_FRAMES
    shares = heads_xy / sizes_wh
    across, down = shares.max(axis=0)
    fills_corner = 0.85 * max(across, down) <= min(across, down) <= max(across, down) < CORNER_SHARE
    if fills_corner and is_enough and not size_is_known and not has_region:
        raise refuse(
            int(shares[:, 0].argmax()),
            f"No head is further right, or lower than {down:.0%} of the frame, as if it was "
            "labelled at a smaller size. Use frames of that size; or, if people keep to that "
            "corner, draw it in roi.json.",
        )


def _first_stray(heads_xy: np.ndarray, sizes_wh: np.ndarray) -> int | None:
    beyond_px = np.maximum(-heads_xy, heads_xy - sizes_wh)
    far = (beyond_px > MARGIN * sizes_wh).any(axis=1)
    if far.any():
        return int(far.argmax())
    off = (beyond_px > STRAY_PX).any(axis=1)
    return int(off.argmax()) if _are_many(off.sum(), len(off)) else None


def _are_many(strays: int, points: int) -> bool:
    return strays >= max(LEAST_STRAYS, STRAY_SHARE * points) or 2 * strays > points > 1
