"""VGG Image Annotator 1 and 2: projects, and exports as JSON or CSV."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from lstn_jax.annotations.own.classes import names_people
from lstn_jax.annotations.own.marks import (
    BOX,
    UNNAMED,
    Marks,
    Shape,
    around,
    blamed,
    from_centre,
    from_corner,
    listed,
    point,
    whole_number,
)
from lstn_jax.annotations.own.table import find_table
from lstn_jax.errors import InputError

COLUMNS = ("filename", "regioncount", "regionshapeattributes", "regionattributes")
CLASS_ATTRIBUTES = ("class", "label", "category", "type", "kind", "object", "name")

# An image's marks, still with no shapes, and each of its regions with its line.
_Regions = dict[Marks, list[tuple[int, Any]]]


def read_via_json(path: Path, document: dict[str, Any]) -> list[Marks] | None:
    entries = document.get("_via_img_metadata", document)
    if not any(isinstance(entry, dict) and "regions" in entry for entry in entries.values()):
        return None
    images: _Regions = {}
    for key, entry in entries.items():
        with blamed(f"{path}: {key}"):
            regions = entry["regions"]  # VIA 1 keeps them in an object, by number.
            regions = regions.values() if isinstance(regions, dict) else listed(regions, "regions")
            images[Marks(path, image=str(entry["filename"]))] = [(0, each) for each in regions]
    return _with_shapes(images)


def read_via_csv(path: Path) -> list[Marks] | None:
    table = find_table(path, {name: (name,) for name in COLUMNS}, set(COLUMNS).issubset)
    if table is None:
        return None
    by_name: dict[str, Marks] = {}
    images: _Regions = {}
    stated_counts = {}
    for line, cells in table.rows():
        name, count, shape, attributes = (cells[table.columns[column]] for column in COLUMNS)
        marks = by_name.setdefault(name, Marks(path, line, image=name))
        regions = images.setdefault(marks, [])
        with blamed(f"{path}: line {line}"):
            stated_counts[marks] = whole_number(count, "region_count")
            if outline := json.loads(shape):
                region = {"shape_attributes": outline, "region_attributes": json.loads(attributes)}
                regions.append((line, region))
    for marks, stated in stated_counts.items():
        if stated > len(images[marks]):  # Scripts write 1 on every row, so it may be too low.
            raise InputError(
                f"{marks.where()}: {marks.image} has a region_count of {stated}, but "
                f"{len(images[marks])} regions. Export the labels again."
            )
    return _with_shapes(images)


def _with_shapes(images: _Regions) -> list[Marks]:
    attribute = _class_attribute(region for regions in images.values() for _, region in regions)
    for marks, regions in images.items():
        for line, region in regions:
            with blamed(f"{marks.file}: line {line}" if line else marks.where()):
                label = _text((region.get("region_attributes") or {}).get(attribute))
                marks.shapes.append(_shape(label or UNNAMED, region["shape_attributes"], line))
    return list(images)


def _class_attribute(regions: Iterable[Any]) -> str | None:
    """VIA has no classes, only attributes that the user names."""
    names = {}
    for region in regions:
        for name, value in (region.get("region_attributes") or {}).items():
            if names_people(_text(value)):
                return name
            names[name.casefold()] = name
    return next((names[name] for name in CLASS_ATTRIBUTES if name in names), None)


def _text(value: Any) -> str:
    if isinstance(value, dict):  # Check boxes.
        return "+".join(option for option, ticked in value.items() if ticked)
    return "" if value is None else str(value).strip()


def _shape(label: str, outline: dict[str, Any], line: int) -> Shape:
    match outline["name"]:
        case "point" | "circle":
            return point(label, outline["cx"], outline["cy"], line)
        case "rect":
            return from_corner(label, [outline[key] for key in ("x", "y", "width", "height")], line)
        case "ellipse":
            return from_centre(label, [outline[key] for key in ("cx", "cy", "rx", "ry")], line)
        case "polygon" | "polyline" as kind:
            corners = zip(outline["all_points_x"], outline["all_points_y"], strict=True)
            return around(label, corners, line, BOX if kind == "polygon" else kind)
        case unknown:
            raise ValueError(f"{unknown!r:.40} is not one of VIA's shapes")
