"""One frame pair -> one training example."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from lstn_jax.data import looks
from lstn_jax.ops.density import density_map
from lstn_jax.ops.preprocessing import STRIDE, Size, resize
from lstn_jax.ops.region import cells_touching

CLOSEST_ZOOM = 4.0
EMPTY_TRIES = 24
HINT_STRIDE = 2 * STRIDE
REACH_SIGMAS = 7  # Further from a crop, a head adds nothing to it in float32.


class Pair(NamedTuple):
    """Only frame t goes through the network, so the next frame's pixels are not here."""

    frame: np.ndarray
    heads_xy: np.ndarray
    next_heads_xy: np.ndarray
    similarity: np.ndarray
    roi: np.ndarray | None
    hints: np.ndarray | None = None  # [h, w, C] over the whole frame, from a teacher


class Example(NamedTuple):
    """Also a batch of them, with leading axes."""

    frame: np.ndarray  # Uint8 [H, W, 3]
    counted: np.ndarray  # Bool [h, w]
    target: np.ndarray  # [h, w]
    next_target: np.ndarray  # [h, w]
    similarity: np.ndarray  # One for each block
    real: np.ndarray  # 1, or 0 for an example that only pads a batch
    hints: np.ndarray = np.zeros((), np.float32)  # [h / 2, w / 2, 1 + C]: a weight, then features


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
        sharpness: Fine detail is made weaker or stronger by up to this share. Without it, a
            slight change of focus moves the count.
        stretch: A zoomed crop is made wider or taller by up to about this share.
        pasted_share: These are cut from a mix of two frames. See `pasting`. Not for
            a temporal model, nor with hints.
        close_share: These are enlarged beyond `zoom`, around a head in the foreground.
        empty_share: These are cut where nobody is, if there is such a place, and turned any way up.
        cluttered_share, bleached_share, degraded_share: See `looks`. They are for a model that
            must work on cameras that it has not seen.
    """

    crop_hw: Size
    zoom: tuple[float, float] = (1.0, 1.0)
    zoomed_share: float = 0.0
    gain: float = 0.0
    recoloured_share: float = 0.0
    sharpness: float = 0.0
    stretch: float = 0.0
    pasted_share: float = 0.0
    close_share: float = 0.0
    empty_share: float = 0.0
    cluttered_share: float = 0.0
    bleached_share: float = 0.0
    degraded_share: float = 0.0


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
    empty = chance(rng, augmentation.empty_share) and _empty_window(pair, rng, augmentation)
    down, across = empty or _draw_window(pair, rng, augmentation)
    frame = _cut(pair.frame, down, across)
    turns = int(rng.integers(4)) if empty and pair.roi is None and down.crop == across.crop else 0
    frame = np.ascontiguousarray(np.rot90(frame, turns))
    frame, covered = _restyle(frame, rng, augmentation)

    # Drawn over the whole frame and then cut, so that a head on the crop's edge counts in part.
    rows, columns = down.edges(), across.edges()
    counted = cells_touching(pair.roi, rows / down.frame, columns / across.frame)
    to_crop = STRIDE / np.array([across.cell, down.cell])
    crop_in_grid = STRIDE * np.array([across.cells_before, down.cells_before])

    def target(heads_xy: np.ndarray) -> np.ndarray:
        in_crop = (heads_xy - (across.start, down.start)) * to_crop
        nearest = in_crop.clip(0, np.array(covered.shape[::-1]) - 1)
        seen = np.abs(in_crop - nearest).max(axis=1) < REACH_SIGMAS * sigma_px + 1
        seen &= covered[tuple(nearest.astype(int).T[::-1])] == 0
        return density_map(in_crop[seen] + crop_in_grid, counted, sigma_px=sigma_px)

    wholes = counted, target(pair.heads_xy), target(pair.next_heads_xy)
    maps = [whole[down.cropped(), across.cropped()] for whole in wholes]

    parts = [frame, *maps, pair.similarity]
    if pair.hints is not None:
        parts.append(_cut_hints(pair.hints, down, across, covered, turns))
    if rng.random() < 0.5:
        parts = [cv2.flip(frame, 1), *(part[:, ::-1] for part in parts[1:])]
    return Example(*parts[:5], np.ones((), np.float32), *parts[5:])  # type: ignore[call-arg]


def chance(rng: np.random.Generator, share: float) -> bool:
    return share > 0 and rng.random() < share


def _draw_window(pair: Pair, rng: np.random.Generator, augmentation: Augmentation) -> list[_Span]:
    sides = list(zip(augmentation.crop_hw, pair.frame.shape[:2], strict=True))
    if len(pair.heads_xy) and chance(rng, augmentation.close_share):
        zoom = math.exp(rng.uniform(*sorted(np.log([augmentation.zoom[1], CLOSEST_ZOOM]))))
        heads_yx = rng.choice(pair.heads_xy, 8)[:, ::-1]
        lowest_yx = heads_yx[heads_yx[:, 0].argmax()]
        return [
            _span(head - crop / zoom * rng.uniform(0.1, 0.9), crop, frame, zoom)
            for head, (crop, frame) in zip(lowest_yx, sides, strict=True)
        ]
    zoomed = rng.random() < augmentation.zoomed_share
    zoom = math.exp(rng.uniform(*np.log(augmentation.zoom))) if zoomed else 1.0
    most = augmentation.stretch if zoomed else 0
    stretch = math.exp(rng.uniform(-most, most) / 2) if most else 1.0
    zooms = zoom * stretch, zoom / stretch
    return [_draw_span(rng, *side, own) for side, own in zip(sides, zooms, strict=True)]


def _empty_window(
    pair: Pair, rng: np.random.Generator, augmentation: Augmentation
) -> list[_Span] | None:
    """Of several empty ones, that with the most in it: bare floor teaches little."""
    sides = list(zip(augmentation.crop_hw, pair.frame.shape[:2], strict=True))
    heads_yx = np.concatenate([pair.heads_xy, pair.next_heads_xy])[:, ::-1]
    found, most = None, 0.0
    for zoom in np.geomspace(0.6, 2, EMPTY_TRIES):
        down, across = window = [_draw_span(rng, crop, frame, zoom) for crop, frame in sides]
        start, length = np.array([span[:2] for span in window]).T
        if not (np.abs(heads_yx - start - length / 2) < 0.6 * length).all(axis=1).any():
            sample = pair.frame[down.start :: 16, across.start :: 16]
            contrast = sample[: down.length // 16, : across.length // 16].std() / zoom**0.5
            if contrast > most:
                found, most = window, contrast
    return found


def _draw_span(rng: np.random.Generator, crop: int, frame: int, zoom: float) -> _Span:
    length = round(crop / zoom)
    slack = max(frame - length, 0)
    # Drawn from beyond the frame and pushed back in, or its edges would seldom be seen.
    start = rng.integers(-(length // 4), slack + length // 4, endpoint=True)
    return _span(int(start), crop, frame, zoom)


def _span(start: float, crop: int, frame: int, zoom: float) -> _Span:
    length = round(crop / zoom)
    return _Span(int(max(0, min(start, frame - length))), length, crop, frame)


def _cut(frame: np.ndarray, down: _Span, across: _Span) -> np.ndarray:
    window = frame[
        down.start : down.start + down.length, across.start : across.start + across.length
    ]
    below, right = down.length - window.shape[0], across.length - window.shape[1]
    if below or right:
        window = cv2.copyMakeBorder(window, 0, below, 0, right, cv2.BORDER_CONSTANT)
    return resize(window, (down.crop, across.crop))


def _cut_hints(
    hints: np.ndarray, down: _Span, across: _Span, covered: np.ndarray, turns: int
) -> np.ndarray:
    """They weigh nothing beyond the frame, or where the crop is covered."""
    cells_hw = down.crop // HINT_STRIDE, across.crop // HINT_STRIDE
    rows, columns = (
        (span.start + (np.arange(2 * cells) + 0.5) * span.length / (2 * cells)) / span.frame * side
        for span, cells, side in zip((down, across), cells_hw, hints.shape, strict=False)
    )
    inside = np.outer(rows < hints.shape[0], columns < hints.shape[1])
    nearest = hints.take(rows.astype(int), 0, mode="clip").take(columns.astype(int), 1, mode="clip")
    samples = np.dstack([inside, nearest.astype(np.float32)])
    cells = np.rot90(resize(samples, cells_hw), turns)
    cells[..., 0] *= 1 - resize(covered, cells_hw) / 255
    return cells


def _restyle(
    frame: np.ndarray, rng: np.random.Generator, augmentation: Augmentation
) -> tuple[np.ndarray, np.ndarray]:
    """The crop in a new look, and where it is now covered."""
    covered = np.zeros(frame.shape[:2], np.uint8)
    if chance(rng, augmentation.bleached_share):
        frame = looks.bleach(frame, rng)
    if chance(rng, augmentation.cluttered_share):
        frame, covered = looks.clutter(frame, rng)
    frame = looks.vary_colour(frame, rng, augmentation.gain)
    if chance(rng, augmentation.recoloured_share):
        frame = looks.swap_colours(frame, rng)
    if chance(rng, augmentation.degraded_share):
        frame = looks.degrade(frame, rng)
    if augmentation.sharpness:
        frame = looks.vary_sharpness(frame, rng, augmentation.sharpness)
    return frame, covered
