"""Density maps: the targets of Eq. 1 and 2, and moving a map to another grid."""

from typing import Any

import numpy as np
from scipy.special import ndtr

from lstn_jax.ops.preprocessing import STRIDE, Size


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


def rebin(maps: Any, grid_hw: Size) -> Any:
    """NumPy or JAX [..., h, w]. A cell is shared by area among the new ones, so the sum stays."""
    for cells in grid_hw[::-1]:
        edges = np.linspace(0, maps.shape[-1], cells + 1)
        shares = np.diff((edges - np.arange(maps.shape[-1])[:, None]).clip(0, 1), axis=1)
        maps = (maps @ shares.astype(maps.dtype)).swapaxes(-2, -1)
    return maps
