"""Black bars around a picture. They shrink its people, and hide its edges from the network."""

import numpy as np

from lstn_jax.ops.blocks import rebin
from lstn_jax.ops.preprocessing import Size

BLACK = 24
# Shares of the frame's side.
THINNEST_BAR = 0.01
MOST_UNEVEN = 0.1  # Many cameras have a black edge of their own, which widens one bar.
LEAST_PICTURE = 0.25  # A smaller one is more likely a logo, or a lamp at night.


def without_bars(frame: np.ndarray) -> np.ndarray:
    """The middle of a uint8 frame, if it lies between equal bars; else all of the frame."""
    if frame[0, 0].max() > BLACK:
        return frame
    rows = _picture(frame.max(axis=(1, 2)) > BLACK)
    columns = _picture(frame.max(axis=0).max(axis=1) > BLACK)
    return frame[rows, columns]


def _picture(lit: np.ndarray) -> slice:
    """Of lines that are lit or not."""
    side, (bar, other) = len(lit), sorted((lit.argmax(), lit[::-1].argmax()))
    is_barred = (
        bar >= THINNEST_BAR * side
        and other - bar <= MOST_UNEVEN * side
        and side - 2 * bar >= LEAST_PICTURE * side
    )
    return slice(bar, side - bar) if is_barred else slice(None)


def centred(density: np.ndarray, picture_hw: Size, frame_hw: Size, map_hw: Size) -> np.ndarray:
    """The map of a picture, as a map of `map_hw` over the frame that has it in the middle."""
    down, across = (
        int(cells * (1 - inner / outer) / 2)
        for cells, inner, outer in zip(map_hw, picture_hw, frame_hw, strict=True)
    )
    inside = rebin(density, (map_hw[0] - 2 * down, map_hw[1] - 2 * across))
    return np.pad(inside, ((down, down), (across, across)))
