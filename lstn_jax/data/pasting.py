"""New crowds from old: parts of one frame, with their people, in the same places of another.

A network that has seen few crowds learns how full a scene usually is, and leans toward that count.
"""

import numpy as np

from lstn_jax.data.augment import Pair

BOXES = 3
HALF_SIDE_PX = (40, 160)


def paste(pair: Pair, other: Pair, rng: np.random.Generator) -> Pair:
    """Frames of two shapes or regions stay apart. The result has no next frame for LST."""
    if pair.frame.shape != other.frame.shape or not np.array_equal(pair.roi, other.roi):  # type: ignore[arg-type]
        return pair
    frame, pasted = pair.frame.copy(), np.zeros(pair.frame.shape[:2], bool)
    for _ in range(BOXES):
        centre, half = rng.integers(pasted.shape), rng.integers(*HALF_SIDE_PX, 2)
        box = tuple(map(slice, np.maximum(centre - half, 0), centre + half))
        frame[box], pasted[box] = other.frame[box], True

    def is_pasted(heads_xy: np.ndarray) -> np.ndarray:
        pixels_yx = np.minimum(heads_xy[:, ::-1].astype(int), np.array(pasted.shape) - 1)
        return pasted[tuple(pixels_yx.T)]

    heads_xy = np.vstack(
        [pair.heads_xy[~is_pasted(pair.heads_xy)], other.heads_xy[is_pasted(other.heads_xy)]]
    )
    return Pair(frame, heads_xy, heads_xy[:0], np.zeros_like(pair.similarity), pair.roi)
