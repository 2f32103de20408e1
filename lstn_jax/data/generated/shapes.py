"""Convex polygons, of which everything is drawn."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

_FRACTION_BITS = 4
_CAP_ANGLES = np.radians([-90, -45, 0, 45, 90, 90, 135, 180, 225, 270])
_RING_ANGLES = np.linspace(0, 2 * np.pi, 14, endpoint=False)


class Shape(NamedTuple):
    outline_xy: np.ndarray  # [V, 2], convex and clockwise on the picture
    rgb: np.ndarray


def rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def ellipse(x: float, y: float, radius_x: float, radius_y: float) -> np.ndarray:
    return np.stack([x + radius_x * np.cos(_RING_ANGLES), y + radius_y * np.sin(_RING_ANGLES)], -1)


def capsules(start_xyr: np.ndarray, end_xyr: np.ndarray) -> np.ndarray:
    """Outlines [..., V, 2] that each wrap two circles, given as (x, y, radius) [..., 3]."""
    along = end_xyr - start_xyr
    angles = np.arctan2(along[..., 1:2], along[..., 0:1]) + _CAP_ANGLES
    circles = np.repeat(np.stack([end_xyr, start_xyr], axis=-2), len(_CAP_ANGLES) // 2, axis=-2)
    return circles[..., :2] + circles[..., 2:] * np.stack([np.cos(angles), np.sin(angles)], -1)


def contains(outline_xy: np.ndarray, points_xy: np.ndarray) -> np.ndarray:
    """Bool [N]: which of the points [N, 2] lie in a convex, clockwise outline."""
    edges = np.roll(outline_xy, -1, axis=0) - outline_xy
    offsets = points_xy[:, None] - outline_xy  # [N, V, 2]
    return np.all(edges[:, 0] * offsets[..., 1] >= edges[:, 1] * offsets[..., 0], axis=1)


def to_fixed_point(points_xy: np.ndarray, canvas: np.ndarray) -> np.ndarray:
    """Frame heights to OpenCV's sub-pixel integers, in which the first pixel's centre is 0."""
    return np.rint((points_xy * len(canvas) - 0.5) * 2**_FRACTION_BITS).astype(np.int32)


def fill(canvas: np.ndarray, outlines: np.ndarray, colours: Iterable[Sequence[float]]) -> None:
    """Paints fixed-point outlines [N, V, 2] in order."""
    for outline, colour in zip(outlines, colours, strict=True):
        cv2.fillConvexPoly(canvas, outline, colour, cv2.LINE_AA, _FRACTION_BITS)


def paint(canvas: np.ndarray, shapes: Iterable[Shape]) -> None:
    for outline_xy, rgb in shapes:
        fill(canvas, to_fixed_point(outline_xy[None], canvas), [rgb.tolist()])


def random_rgb(
    rng: np.random.Generator, *, brightness: tuple[float, float], tint: float
) -> np.ndarray:
    """A grey in the range of brightness, each channel then moved by up to `tint` of itself."""
    return np.minimum(rng.uniform(*brightness) * (1 + rng.uniform(-tint, tint, 3)), 255)
