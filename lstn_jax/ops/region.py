"""Which cells of a density map count."""

import cv2
import numpy as np

from lstn_jax.ops.preprocessing import Size


def counted_cells(roi: np.ndarray | None, map_hw: Size) -> np.ndarray:
    """Bool [h, w]: the cells of a whole frame's map that touch its region of interest."""
    return cells_touching(roi, np.linspace(0, 1, map_hw[0] + 1), np.linspace(0, 1, map_hw[1] + 1))


def cells_touching(
    roi: np.ndarray | None, row_edges: np.ndarray, column_edges: np.ndarray
) -> np.ndarray:
    """The same for any grid. Its edges are fractions of the frame, and may lie beyond it."""
    region = np.ones((1, 1), np.uint8) if roi is None else roi.astype(np.uint8)
    table = cv2.integral(region)
    top, bottom = _pixel_spans(row_edges, region.shape[0])
    left, right = _pixel_spans(column_edges, region.shape[1])
    bands = table[bottom] - table[top]
    return bands[:, right] > bands[:, left]


def _pixel_spans(edges: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    # Rounded, or an edge that falls between two pixels would touch both.
    edges_px = np.round(edges * pixels, 6).clip(0, pixels)
    return np.floor(edges_px[:-1]).astype(int), np.ceil(edges_px[1:]).astype(int)
