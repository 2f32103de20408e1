"""LabelMe: a JSON file for each image."""

from pathlib import Path
from typing import Any

from lstn_jax.annotations.own.marks import (
    BOX,
    UNNAMED,
    Marks,
    Shape,
    around,
    blamed,
    listed,
    point,
    stated_size,
)
from lstn_jax.annotations.own.suggestions import CONFIRMED

OUTLINES = ("rectangle", "oriented_rectangle", "rotation", "polygon", "mask")


def read_labelme(path: Path, document: dict[str, Any]) -> list[Marks] | None:
    if "shapes" not in document:
        return None
    marks = Marks(
        path,
        image=str(document.get("imagePath") or path.name),
        size_wh=stated_size(document.get("imageWidth"), document.get("imageHeight")),
        confirmed=(document.get("flags") or {}).get(CONFIRMED) is True,
        saved_by_user=True,
    )
    groups: dict[object, Shape] = {}
    for order, drawn in enumerate(listed(document["shapes"], "shapes"), start=1):
        with blamed(f"{path}: shape {order}"):
            for shape in _shapes(drawn):
                if drawn.get("shape_type") == "polygon" and drawn.get("group_id") is not None:
                    # A group of polygons is the visible parts of one person.
                    key = (shape.label, drawn["group_id"])
                    groups[key] = _joined(groups.get(key, shape), shape)
                else:
                    marks.shapes.append(shape)
    marks.shapes.extend(groups.values())
    return [marks]


def _shapes(drawn: dict[str, Any]) -> list[Shape]:
    label = str(drawn["label"] or UNNAMED)
    kind = drawn.get("shape_type") or "polygon"  # The only kind that early versions had.
    points_xy = [listed(pair, "a point") for pair in listed(drawn["points"], "points")]
    if not points_xy:
        raise ValueError("it has no points")
    if kind in ("point", "points"):
        return [point(label, x, y) for x, y in points_xy]
    if kind == "circle":
        (x, y), _on_the_rim = points_xy
        return [point(label, x, y)]
    return [around(label, points_xy, kind=BOX if kind in OUTLINES else str(kind))]


def _joined(first: Shape, second: Shape) -> Shape:
    corners = [
        corner
        for part in (first, second)
        for corner in ((part.left, part.top), (part.right, part.bottom))
    ]
    return around(first.label, corners)
