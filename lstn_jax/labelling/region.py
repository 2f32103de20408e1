"""A zones file as the region of interest of a user's clips."""

from pathlib import Path

import cv2
import numpy as np

from lstn_jax.inference.zones import SAMPLES, Zone, place
from lstn_jax.inference.zones_file import read_zones
from lstn_jax.ops.preprocessing import Size

SUBPIXEL_BITS = 4


class ZonesRegion:
    """Called with a source and its size, gives the union of its zones; None if it has none."""

    def __init__(self, path: Path) -> None:
        self._zones = read_zones(path)
        # A thousand stills of one camera share one mask.
        self._masks: dict[tuple[tuple[Zone, ...], Size], np.ndarray] = {}

    def __call__(self, source: str, frame_hw: Size) -> np.ndarray | None:
        zones = tuple(zone for zone in self._zones if zone.applies_to(source))
        if zones and (zones, frame_hw) not in self._masks:
            self._masks[zones, frame_hw] = _mask(zones, source, frame_hw)
        return self._masks.get((zones, frame_hw))


def _mask(zones: tuple[Zone, ...], source: str, frame_hw: Size) -> np.ndarray:
    mask = np.zeros(frame_hw, np.uint8)
    cells_hw = -(-frame_hw[0] // SAMPLES), -(-frame_hw[1] // SAMPLES)
    for zone in zones:
        corners_xy = place(zone, source, frame_hw, cells_hw).corners_xy * frame_hw[::-1]
        # OpenCV puts the first pixel's centre at 0.
        fixed_point = np.round((corners_xy - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(mask, [fixed_point], (1,), shift=SUBPIXEL_BITS)
    return mask.astype(bool)
