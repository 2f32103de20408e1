"""How alike each block is in two frames (Eq. 7)."""

import cv2
import numpy as np

from lstn_jax.ops.preprocessing import Size


def block_similarity(
    before: np.ndarray, after: np.ndarray, *, grid_hw: Size, beta: float
) -> np.ndarray:
    """Two uint8 frames -> float32 [H, W], from 1 for equal blocks down towards 0."""
    # Averaged: summed over a block, the distance between any two real frames underflows to zero.
    distance = [
        cv2.norm(first, second, cv2.NORM_L2SQR) / first.size
        for first, second in zip(_blocks(before, grid_hw), _blocks(after, grid_hw), strict=True)
    ]
    return np.exp(-np.reshape(distance, grid_hw) / (2 * beta**2)).astype(np.float32)


def _blocks(frame: np.ndarray, grid_hw: Size) -> list[np.ndarray]:
    return [
        block
        for band in np.array_split(frame, grid_hw[0])
        for block in np.array_split(band, grid_hw[1], axis=1)
    ]
