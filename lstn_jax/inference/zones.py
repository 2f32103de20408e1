"""Zones, and the share of each density cell that lies in each."""

import fnmatch
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lstn_jax.errors import InputError
from lstn_jax.ops.preprocessing import Size, same_shape

SAMPLES = 8  # Along the side of a cell.
# People draw a little past the frame's edge. Further out, the zone is for another size.
MARGIN = 0.25


@dataclass(frozen=True, eq=False)
class Zone:
    name: str
    polygon_xy: np.ndarray
    drawn_hw: Size | None
    area_m2: float | None
    capacity: float | None
    sources: str
    file: Path

    def applies_to(self, source: str) -> bool:
        names = (source, source.rpartition("/")[2])
        return any(
            name == self.sources or fnmatch.fnmatchcase(name, self.sources) for name in names
        )

    def is_over_capacity(self, count: float) -> bool:
        return self.capacity is not None and count > self.capacity


@dataclass(frozen=True, eq=False)
class PlacedZone:
    """A zone on one source. Its corners are fractions of the frame; its shares, one for a cell."""

    zone: Zone
    corners_xy: np.ndarray
    shares: np.ndarray

    def count(self, density: np.ndarray) -> float:
        return float((self.shares * density).sum(dtype=np.float64))

    def on_map(self, map_hw: Size) -> "PlacedZone":
        """The same part of the view, after a camera has changed its size."""
        if map_hw == self.shares.shape:
            return self
        return PlacedZone(self.zone, self.corners_xy, cell_shares(self.corners_xy, map_hw))


def place(zone: Zone, source: str, frame_hw: Size, map_hw: Size) -> PlacedZone:
    drawn_hw = zone.drawn_hw or frame_hw
    frame = f"{source}, which is {frame_hw[1]}x{frame_hw[0]}"
    if not same_shape(drawn_hw, frame_hw):
        raise InputError(
            f"{zone.file}: its size, {drawn_hw[1]}x{drawn_hw[0]}, has another shape than {frame}. "
            "Draw the zones on a frame of that source, or limit them with `sources`."
        )
    corners_xy = zone.polygon_xy / drawn_hw[::-1]
    shares = cell_shares(corners_xy, map_hw)
    far_outside = zone.drawn_hw is None and (np.abs(corners_xy - 0.5) > 0.5 + MARGIN).any()
    if far_outside or not shares.any() or zone.polygon_xy.max() <= 1:
        fault = "reaches far outside" if far_outside else "covers next to nothing of"
        raise InputError(
            f"{zone.file}: zone {zone.name!r} {fault} {frame}. Give corners in pixels, and the "
            '"size" of the picture that they were drawn on.'
        )
    return PlacedZone(zone, corners_xy, shares)


def cell_shares(corners_xy: np.ndarray, map_hw: Size) -> np.ndarray:
    """The share of each cell inside a polygon. Polygons that tile the frame add up to one.

    A rasteriser would give the pixels on an edge to both of its sides.
    """
    height, width = map_hw[0] * SAMPLES, map_hw[1] * SAMPLES
    # Samples sit off their centres, where no edge between round coordinates can run through them.
    corners = corners_xy * (width, height) - (0.5003, 0.5007)
    crossings = np.zeros((height, width + 1), np.uint8)
    for edge in zip(corners, np.roll(corners, 1, axis=0), strict=True):
        (x0, y0), (x1, y1) = sorted(edge, key=lambda corner: corner[1])
        rows = np.arange(max(0, math.ceil(y0)), min(height, math.ceil(y1)))
        if rows.size:
            columns = np.ceil(x0 + (rows - y0) * (x1 - x0) / (y1 - y0)).clip(0, width)
            crossings[rows, columns.astype(int)] ^= 1
    inside = np.bitwise_xor.accumulate(crossings, axis=1)[:, :width]
    return inside.reshape(map_hw[0], SAMPLES, map_hw[1], SAMPLES).mean((1, 3), np.float32)
