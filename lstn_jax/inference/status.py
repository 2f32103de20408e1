"""Telling a dead camera from an empty hall."""

from typing import Literal

import cv2
import numpy as np

from lstn_jax.ops.preprocessing import STRIDE, resize

Status = Literal["ok", "blank", "frozen"]

BLANK_RANGE = 8  # Grey levels between the darkest and the brightest cell.
CAPTION_SHARE = 1 / 8  # Of the height, at the top and bottom: a recorder still draws its clock.
FROZEN_AFTER_S = 5
# Mean grey levels. A sensor's noise is far above it, even after compression.
FROZEN_CHANGE = 0.02


def is_blank(pixels: np.ndarray) -> bool:
    cells = resize(pixels, (pixels.shape[0] // STRIDE, pixels.shape[1] // STRIDE))
    caption = int(len(cells) * CAPTION_SHARE)
    middle = cells[caption : len(cells) - caption]
    return bool(np.ptp(middle, axis=(0, 1)).max() <= BLANK_RANGE)


class StatusWatch:
    """The status of each of one camera's working frames."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None
        self._changed_s = 0.0

    def __call__(self, pixels: np.ndarray, time_s: float) -> Status:
        last, self._last = self._last, pixels
        if (
            last is None
            or last.shape != pixels.shape
            or cv2.norm(last, pixels, cv2.NORM_L1) > FROZEN_CHANGE * pixels.size
        ):
            self._changed_s = time_s
        if is_blank(pixels):
            return "blank"
        return "frozen" if time_s - self._changed_s >= FROZEN_AFTER_S else "ok"
