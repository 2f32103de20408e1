"""Telling a dead camera from an empty hall."""

from typing import Literal

import cv2
import numpy as np

from lstn_jax.ops.preprocessing import STRIDE, resize

Status = Literal["ok", "blank", "frozen"]

BLANK_RANGE = 8  # Grey levels between the darkest and the brightest cell.
CAPTION_SHARE = 1 / 8  # Of the height, at the top and bottom: a recorder still draws its clock.
FROZEN_AFTER_S = 5
# Grey levels. A live camera's noise is above the first, and a small movement above the second.
# A stuck picture that is compressed anew stays under both.
FROZEN_MEAN_CHANGE, FROZEN_CELL_CHANGE = 0.1, 4


def is_blank(pixels: np.ndarray) -> bool:
    caption = round(len(pixels) * CAPTION_SHARE)
    cells = _cells(pixels[caption : len(pixels) - caption])
    return bool(np.ptp(cells, axis=(0, 1)).max() <= BLANK_RANGE)


def _is_repeat(before: np.ndarray, after: np.ndarray) -> bool:
    return bool(
        before.shape == after.shape
        and cv2.norm(before, after, cv2.NORM_L1) <= FROZEN_MEAN_CHANGE * after.size
        and _cells(cv2.absdiff(before, after)).max() <= FROZEN_CELL_CHANGE
    )


def _cells(pixels: np.ndarray) -> np.ndarray:
    rows, columns = max(1, len(pixels) // STRIDE), pixels.shape[1] // STRIDE
    return resize(pixels[: rows * STRIDE], (rows, columns))  # Whole cells are far faster.


class StatusWatch:
    """The status of each of one camera's working frames."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None
        self._changed_s = 0.0

    def __call__(self, pixels: np.ndarray, time_s: float) -> Status:
        last, self._last = self._last, pixels
        if last is None or time_s < self._changed_s or not _is_repeat(last, pixels):
            self._changed_s = time_s
        if is_blank(pixels):
            return "blank"
        return "frozen" if time_s - self._changed_s >= FROZEN_AFTER_S else "ok"
