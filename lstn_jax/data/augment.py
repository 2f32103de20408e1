"""One frame pair -> one training example."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from lstn_jax.ops.density import density_map
from lstn_jax.ops.preprocessing import STRIDE, Size, resize
from lstn_jax.ops.region import cells_touching


class Pair(NamedTuple):
    """Only frame t goes through the network, so the next frame's pixels are not here."""

    frame: np.ndarray
    heads_xy: np.ndarray
    next_heads_xy: np.ndarray
    similarity: np.ndarray
    roi: np.ndarray | None


class Example(NamedTuple):
    """Also a batch of them, with leading axes."""

    frame: np.ndarray  # Uint8 [H, W, 3]
    counted: np.ndarray  # Bool [h, w]
    target: np.ndarray  # [h, w]
    next_target: np.ndarray  # [h, w]
    similarity: np.ndarray  # One for each block
    real: np.ndarray  # 1, or 0 for an example that only pads a batch


@dataclass(frozen=True)
class Augmentation:
    """Flips, and what the attributes say.

    Attributes:
        crop_hw: The size of an example.
        zoom: The least and greatest enlargement.
        zoomed_share: The other crops are cut at whole pixels. Resampling softens a picture, and a
            network that has seen only soft ones overcounts on sharp ones.
        gain: Brightness varies by up to this share, and each colour by a quarter of it.
        recoloured_share: These have their colours swapped. A fixed camera sees a few people for
            many frames, and a network would otherwise learn their clothes.
    """

    crop_hw: Size
    zoom: tuple[float, float] = (1.0, 1.0)
    zoomed_share: float = 0.0
    gain: float = 0.0
    recoloured_share: float = 0.0


class _Span(NamedTuple):
    """Where a crop lies along one axis of the frame."""

    start: int
    length: int
    crop: int
    frame: int

    @property
    def cell(self) -> float:
        return STRIDE * self.length / self.crop

    @property
    def cells_before(self) -> int:
        return math.ceil(self.start / self.cell)

    def edges(self) -> np.ndarray:
        """The crop's grid, continued over the whole frame, in the frame's pixels."""
        cells_from_start = math.ceil((self.frame - self.start) / self.cell)
        last = max(cells_from_start, self.crop // STRIDE)
        return self.start + np.arange(-self.cells_before, last + 1) * self.cell

    def cropped(self) -> slice:
        return slice(self.cells_before, self.cells_before + self.crop // STRIDE)


def make_example(
    pair: Pair, rng: np.random.Generator, *, augmentation: Augmentation, sigma_px: float
) -> Example:
    zoomed = rng.random() < augmentation.zoomed_share
    zoom = math.exp(rng.uniform(*np.log(augmentation.zoom))) if zoomed else 1.0
    down, across = (
        _draw_span(rng, crop, frame, zoom)
        for crop, frame in zip(augmentation.crop_hw, pair.frame.shape[:2], strict=True)
    )
    frame = _vary_colour(_cut(pair.frame, down, across), rng, augmentation.gain)
    if augmentation.recoloured_share and rng.random() < augmentation.recoloured_share:
        frame = cv2.transform(frame, rng.permutation(np.eye(3)))

    # Drawn over the whole frame and then cut, so that a head on the crop's edge counts in part.
    rows, columns = down.edges(), across.edges()
    counted = cells_touching(pair.roi, rows / down.frame, columns / across.frame)
    to_grid = STRIDE / np.array([across.cell, down.cell])
    targets = [
        density_map((heads_xy - (columns[0], rows[0])) * to_grid, counted, sigma_px=sigma_px)
        for heads_xy in (pair.heads_xy, pair.next_heads_xy)
    ]
    maps = [whole[down.cropped(), across.cropped()] for whole in (counted, *targets)]

    parts = [frame, *maps, pair.similarity]
    if rng.random() < 0.5:
        parts = [cv2.flip(frame, 1), *(part[:, ::-1] for part in parts[1:])]
    return Example._make([*parts, np.ones((), np.float32)])


def _draw_span(rng: np.random.Generator, crop: int, frame: int, zoom: float) -> _Span:
    length = round(crop / zoom)
    slack = max(frame - length, 0)
    # Drawn from beyond the frame and pushed back in, or its edges would seldom be seen.
    start = rng.integers(-(length // 4), slack + length // 4, endpoint=True)
    return _Span(int(np.clip(start, 0, slack)), length, crop, frame)


def _cut(frame: np.ndarray, down: _Span, across: _Span) -> np.ndarray:
    window = frame[
        down.start : down.start + down.length, across.start : across.start + across.length
    ]
    below, right = down.length - window.shape[0], across.length - window.shape[1]
    window = cv2.copyMakeBorder(window, 0, below, 0, right, cv2.BORDER_CONSTANT)
    return resize(window, (down.crop, across.crop))


def _vary_colour(frame: np.ndarray, rng: np.random.Generator, gain: float) -> np.ndarray:
    gains = (1 + rng.uniform(-gain, gain)) * (1 + rng.uniform(-gain, gain, 3) / 4)
    table = np.round(np.arange(256)[:, None, None] * gains).clip(0, 255).astype(np.uint8)
    return cv2.LUT(frame, table)
