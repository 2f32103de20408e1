"""New crowds from old: parts of one frame, with their people, in the same places of another.

A network that has seen few crowds learns how full a scene usually is, and leans toward that count.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.spatial import KDTree

from lstn_jax.data.augment import Pair

BOXES = 3
HALF_SIDE_PX = (40, 160)
FEWEST_FRAMES, MOST_FRAMES = 7, 21  # For a background. The median of fewer still holds people.
FOREGROUND_FROM = 18  # Grey levels away from the background.
MOST_FOREGROUND = 0.35  # More is another camera or light, or a crowd that hides the background.
SAME_PERSON_PX = 4


def scene_background(frames: Sequence[np.ndarray]) -> np.ndarray | None:
    """The median of those with the first one's shape, if there are enough."""
    alike = [frame for frame in frames if frame.shape == frames[0].shape]
    return np.median(alike, axis=0).astype(np.uint8) if len(alike) >= FEWEST_FRAMES else None


def paste(
    pair: Pair, other: Pair, rng: np.random.Generator, background: np.ndarray | None = None
) -> Pair:
    """Frames of two shapes or regions stay apart. The result has no next frame for LST.

    If both frames show `background`, only the other's people are pasted, in front of the first's.
    Else whole boxes replace what was there.
    """
    if pair.frame.shape != other.frame.shape or not np.array_equal(pair.roi, other.roi):  # type: ignore[arg-type]
        return pair
    pasted = _boxes(pair.frame.shape[:2], rng)
    own, others = _foreground(pair.frame, background), _foreground(other.frame, background)
    if own is None or others is None:
        kept_xy = pair.heads_xy[~_under(pasted, pair.heads_xy)]
        added_xy = other.heads_xy[_under(pasted, other.heads_xy)]
    else:
        added_xy = other.heads_xy[_under(_widened(others) & pasted, other.heads_xy)]
        pasted &= others
        # One who stays long enough to be in the background is erased by a frame without them.
        kept_xy = pair.heads_xy[~_under(pasted & ~_widened(own), pair.heads_xy)]
        added_xy = added_xy[KDTree(kept_xy).query(added_xy)[0] > SAME_PERSON_PX]
    frame = cv2.copyTo(other.frame, pasted, pair.frame.copy())
    heads_xy = np.vstack([kept_xy, added_xy])
    return Pair(frame, heads_xy, heads_xy[:0], np.zeros_like(pair.similarity), pair.roi)


def _boxes(size_hw: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Masks are uint8 [H, W], of 0 and 1."""
    mask = np.zeros(size_hw, np.uint8)
    for _ in range(BOXES):
        centre, half = rng.integers(size_hw), rng.integers(*HALF_SIDE_PX, 2)
        mask[tuple(map(slice, np.maximum(centre - half, 0), centre + half))] = 1
    return mask


def _foreground(frame: np.ndarray, background: np.ndarray | None) -> np.ndarray | None:
    if background is None or background.shape != frame.shape:
        return None
    difference = cv2.blur(cv2.cvtColor(cv2.absdiff(frame, background), cv2.COLOR_RGB2GRAY), (3, 3))
    mask = (difference > FOREGROUND_FROM).view(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return mask if np.count_nonzero(mask) <= MOST_FOREGROUND * mask.size else None


def _widened(mask: np.ndarray) -> np.ndarray:
    """A label can lie just beside its person."""
    return cv2.dilate(mask, np.ones((7, 7), np.uint8))


def _under(mask: np.ndarray, heads_xy: np.ndarray) -> np.ndarray:
    pixels_yx = np.minimum(heads_xy[:, ::-1].astype(int), np.array(mask.shape) - 1)
    return mask[tuple(pixels_yx.T)] > 0
