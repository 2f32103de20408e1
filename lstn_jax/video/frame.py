"""One frame of any source, and the ways to get its pixels."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

import cv2
import numpy as np

from lstn_jax.errors import InputError
from lstn_jax.ops.preprocessing import Size

GLANCE_HW = (48, 64)


class DamagedSource(InputError):
    """A source, or a part of it, cannot be read. Raised after every frame that can."""


class Picture(Protocol):
    @property
    def size_hw(self) -> Size:
        """As displayed."""

    def rgb(self) -> np.ndarray:
        """Uint8 [H, W, 3], as displayed."""

    def glance(self) -> np.ndarray:
        """A few grey pixels from all over the picture, at a small part of the cost of `rgb`."""


@dataclass(frozen=True, eq=False)
class ArrayPicture:
    pixels: np.ndarray

    @property
    def size_hw(self) -> Size:
        return self.pixels.shape[:2]

    def rgb(self) -> np.ndarray:
        return self.pixels

    def glance(self) -> np.ndarray:
        sampled = cv2.resize(self.pixels, GLANCE_HW[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return cv2.cvtColor(sampled, cv2.COLOR_RGB2GRAY)


@dataclass(frozen=True, eq=False)
class Frame:
    """
    Attributes:
        index: From 0 in its source, frames that were passed over included.
        time_s: Since the source's first frame; None for images with no frame rate.
        arrival: When a live frame came in.
    """

    picture: Picture
    index: int
    time_s: float | None
    arrival: datetime | None = None


def elapsed_s(index: int, time_s: float | None) -> float:
    """For rules that go by time, frames that have none are a second apart."""
    return index if time_s is None else time_s
