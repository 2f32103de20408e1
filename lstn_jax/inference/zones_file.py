"""Reading zones, from our own JSON or from LabelMe's."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lstn_jax.errors import InputError
from lstn_jax.inference.counts_csv import COLUMNS
from lstn_jax.inference.zones import Zone
from lstn_jax.ops.preprocessing import Size

ZONE_KEYS = ("name", "polygon", "area_m2", "capacity", "sources")
MAX_FILE_MB, MAX_ZONES, MAX_CORNERS = 50, 200, 5000
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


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
