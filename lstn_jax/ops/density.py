"""Target density maps (Eq. 1 and 2)."""

import numpy as np
from scipy.special import ndtr

from lstn_jax.ops.preprocessing import STRIDE


def density_map(heads_xy: np.ndarray, counted: np.ndarray, *, sigma_px: float) -> np.ndarray:
    """A Gaussian for each head, integrated over each cell, and summing to one where people count.

    Args:
        heads_xy: [N, 2] in working pixels. Each lies in a counted cell, or off the map beside one.
        counted: Bool [h, w], the cells inside the frame and its region of interest.
        sigma_px: In working pixels.

    Returns:
        Float32 [h, w], which sums to N.
    """
    rows = _mass_in_cells(heads_xy[:, 1], counted.shape[0], sigma_px)  # [N, h]
    columns = _mass_in_cells(heads_xy[:, 0], counted.shape[1], sigma_px)  # [N, w]
    inside = np.sum((rows @ counted) * columns, axis=1)
    return (counted * ((rows.T / inside) @ columns)).astype(np.float32)


def _mass_in_cells(centres_px: np.ndarray, cells: int, sigma_px: float) -> np.ndarray:
    edges = np.arange(cells + 1.0) * STRIDE
    return np.diff(ndtr((edges - centres_px.clip(0, edges[-1])[:, None]) / sigma_px), axis=1)
