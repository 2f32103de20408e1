"""Head positions from a density map."""

import cv2
import numpy as np

from lstn_jax.ops.preprocessing import Size

WINDOW = 3  # Cells: one head's density lies within about this many.
MOST_HEADS = 20_000


def head_positions(density: np.ndarray, frame_hw: Size) -> np.ndarray:
    """Float [N, 2], x and y in the frame's pixels, the surest first. N is the rounded count.

    Each takes one person's worth from the heaviest window that is left, so a peak that holds two
    people gives two points.
    """
    reach = WINDOW // 2
    left = np.pad(density.astype(np.float32), reach)
    offsets = np.arange(-reach, reach + 1)
    # A box would tie for every window that holds a whole small peak.
    kernel = np.array([0.9, 1, 0.9], np.float32)
    heads_xy = []
    for _ in range(min(round(float(density.sum(dtype=np.float64))), MOST_HEADS)):
        weights = cv2.sepFilter2D(left, -1, kernel, kernel)[reach:-reach, reach:-reach]
        row, column = np.unravel_index(weights.argmax(), weights.shape)
        window = left[row : row + WINDOW, column : column + WINDOW]
        mass = float(window.sum())
        if mass <= 0:
            break
        shift_x, shift_y = window.sum(axis=0) @ offsets, window.sum(axis=1) @ offsets
        heads_xy.append((column + 0.5 + shift_x / mass, row + 0.5 + shift_y / mass))
        window *= max(0, 1 - 1 / mass)
    return np.reshape(heads_xy, (-1, 2)) * np.divide(frame_hw, density.shape)[::-1]
