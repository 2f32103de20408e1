"""Zones: their file, and the share of each density cell that lies in each."""

import fnmatch
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lstn_jax.errors import InputError
from lstn_jax.inference.counts_csv import COLUMNS
from lstn_jax.ops.preprocessing import Size, same_shape

ZONE_KEYS = ("name", "polygon", "area_m2", "capacity", "sources")
MAX_FILE_MB, MAX_ZONES, MAX_CORNERS = 50, 200, 5000
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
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


def read_zones(path: Path) -> list[Zone]:
    """A zones file, or the polygons and rectangles of a LabelMe file."""
    if path.stat().st_size > MAX_FILE_MB * 1e6:
        raise InputError(f"{path}: is over the limit of {MAX_FILE_MB} MB. Give a zones file.")
    try:
        content = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        if isinstance(content, dict) and "shapes" in content:
            content = _from_labelme(content)
        return _zones(content, path)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}: line {error.lineno}, column {error.colno}: is not JSON ({error.msg}). "
            "Look there for a stray comma, a comment or a missing quote."
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if entries.setdefault(key, value) != value:
            raise ValueError(f"{key!r} is given twice in one object. Keep one.")
    return entries


def _from_labelme(content: dict[str, Any]) -> dict[str, Any]:
    zones = []
    for shape in _objects(content["shapes"], "shapes"):
        kind, points = shape.get("shape_type") or "polygon", shape.get("points")
        if kind not in ("polygon", "rectangle"):
            raise ValueError(
                f"{shape.get('label')!r} is a {kind}. Draw zones as polygons or rectangles."
            )
        if kind == "rectangle":
            corners = _corners(points, "a rectangle", fewest=2)
            (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
            points = [[left, top], [right, top], [right, bottom], [left, bottom]]
        zones.append({"name": shape.get("label"), "polygon": points})
    size = [content.get("imageWidth"), content.get("imageHeight")]
    return {"zones": zones, "size": size if all(size) else None}


def _zones(content: Any, path: Path) -> list[Zone]:
    if not isinstance(content, dict):
        raise ValueError('must be an object: {"zones": [{"name": …, "polygon": …}]}.')
    _refuse_unknown(content, ("size", "zones"), "the file")
    size = content.get("size")
    if size is not None and not (_is_pair(size) and min(size) >= 1):
        raise ValueError(f'"size" is {size!r:.60}. Give [width, height] in pixels, unquoted.')
    drawn_hw = (size[1], size[0]) if size else None
    zones = [_zone(entry, drawn_hw, path) for entry in _objects(content.get("zones"), "zones")]
    taken = set(COLUMNS)
    for zone in zones:
        if zone.name.casefold() in taken:
            raise ValueError(
                f"the name {zone.name!r} is already that of a column or another zone. Rename it."
            )
        taken.add(zone.name.casefold())
    return zones


def _zone(entry: dict[str, Any], drawn_hw: Size | None, path: Path) -> Zone:
    name = entry.get("name")
    label = f"zone {name!r:.60}"
    _refuse_unknown(entry, ZONE_KEYS, label if name else "a zone")
    if not isinstance(name, str) or not name.strip() or CONTROL.search(name.strip()):
        raise ValueError(f'a zone\'s "name" is {name!r:.60}. Give it one line of plain text.')
    area_m2, capacity, sources = entry.get("area_m2"), entry.get("capacity"), entry.get("sources")
    if area_m2 is not None and not (_is_number(area_m2) and area_m2 > 0):
        raise ValueError(f'{label}: "area_m2" is {area_m2!r:.60}. Give a number over 0, unquoted.')
    if capacity is not None and not (_is_number(capacity) and capacity >= 0):
        raise ValueError(f'{label}: "capacity" is {capacity!r:.60}. Give 0 or more, unquoted.')
    if sources is not None and not isinstance(sources, str):
        raise ValueError(f'{label}: "sources" is {sources!r:.60}. Give one pattern, like "cam1*".')
    polygon_xy = _corners(entry.get("polygon"), label, fewest=3)
    return Zone(name.strip(), polygon_xy, drawn_hw, area_m2, capacity, sources or "*", path)


def _corners(points: Any, label: str, fewest: int) -> np.ndarray:
    if not isinstance(points, list) or not fewest <= len(points) <= MAX_CORNERS:
        raise ValueError(
            f"{label}: its polygon is {points!r:.60}. Give {fewest} to {MAX_CORNERS} corners."
        )
    for point in points:
        if not _is_pair(point):
            raise ValueError(f"{label}: a corner is {point!r:.60}. Give [x, y], unquoted.")
    return np.array(points, float)


def _objects(value: Any, key: str) -> list[dict[str, Any]]:
    fits = isinstance(value, list) and 1 <= len(value) <= MAX_ZONES
    if not fits or not all(isinstance(entry, dict) for entry in value):
        raise ValueError(f'"{key}" is {value!r:.60}. It must list 1 to {MAX_ZONES} objects.')
    return value


def _refuse_unknown(entry: dict[str, Any], known: Sequence[str], label: str) -> None:
    """A mistyped `capacity` would silently switch its warning off."""
    for key in entry:
        if key not in known:
            raise ValueError(f"{label} has the unknown key {key!r}. Use: {', '.join(known)}.")


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e9


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(map(_is_number, value))
