"""COCO's instance files."""

from pathlib import Path
from typing import Any

from lstn_jax.annotations.own.marks import (
    BOX,
    CROWD,
    UNNAMED,
    Marks,
    Shape,
    blamed,
    from_corner,
    listed,
    point,
    stated_size,
)


def read_coco(path: Path, document: dict[str, Any]) -> list[Marks] | None:
    if "images" not in document and "annotations" not in document:
        return None
    categories = listed(document.get("categories", []), "categories")
    names = {category["id"]: str(category["name"]) for category in categories}
    classes = tuple(names.values())
    images: dict[Any, Marks] = {}
    for image in listed(document["images"], "images"):
        if image["id"] in images:
            raise ValueError(f"two images have the id {image['id']!r}")
        size_wh = stated_size(image.get("width"), image.get("height"))
        images[image["id"]] = Marks(
            path, image=str(image["file_name"]), size_wh=size_wh, classes=classes
        )
    for order, annotation in enumerate(listed(document["annotations"], "annotations"), start=1):
        with blamed(f"{path}: annotation {order}"):
            label = _by_id(names, annotation, "category_id") if names else None
            label = label or str(annotation.get("category_id", UNNAMED))
            _by_id(images, annotation, "image_id").shapes.append(_shape(label, annotation))
    return list(images.values())


def _by_id(known: dict[Any, Any], annotation: dict[str, Any], key: str) -> Any:
    if annotation[key] not in known:
        raise ValueError(f"its {key} is {annotation[key]!r:.40}, which the file does not list")
    return known[annotation[key]]


def _shape(label: str, annotation: dict[str, Any]) -> Shape:
    keypoints = annotation.get("keypoints") or []
    if len(keypoints) == 3 and keypoints[2]:  # One x, y and visibility: a point on the head.
        return point(label, keypoints[0], keypoints[1])
    kind = CROWD if annotation.get("iscrowd") else BOX
    return from_corner(label, listed(annotation["bbox"], "bbox"), kind=kind)
