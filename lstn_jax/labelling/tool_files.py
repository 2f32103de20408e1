"""Suggested points, as files that LabelMe and CVAT open."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from lstn_jax.annotations.own.suggestions import CONFIRMED
from lstn_jax.files import write_json, written_whole
from lstn_jax.ops.preprocessing import Size

LABEL = "head"
NOTE = "model-labelled"


@dataclass(frozen=True)
class Suggestion:
    image: Path
    frame_hw: Size
    heads_xy: list[list[float]]
    reason: str


def write_labelme(suggestion: Suggestion) -> None:
    shapes: list[dict[str, object]] = [
        {
            "label": LABEL,
            "points": [head_xy],
            "group_id": None,
            "description": NOTE,
            "shape_type": "point",
            "flags": {},
        }
        for head_xy in suggestion.heads_xy
    ]
    document = {
        "version": "5.0.0",
        "flags": {CONFIRMED: False},
        "description": NOTE,
        "shapes": shapes,
        "imagePath": suggestion.image.name,
        "imageData": None,
        "imageHeight": suggestion.frame_hw[0],
        "imageWidth": suggestion.frame_hw[1],
    }
    write_json(suggestion.image.with_suffix(".json"), document)


def write_cvat(suggestions: Sequence[Suggestion], folder: Path) -> Path:
    """Writes "CVAT for images 1.1" under a name that is still free, and returns its path."""
    add = ElementTree.SubElement
    root = ElementTree.Element("annotations")
    add(root, "version").text = "1.1"
    task = add(add(root, "meta"), "task")
    add(task, "name").text = NOTE
    labels = add(task, "labels")
    for name, kind in ((LABEL, "points"), (CONFIRMED, "tag")):
        label = add(labels, "label")
        add(label, "name").text, add(label, "type").text = name, kind
    for order, suggestion in enumerate(sorted(suggestions, key=lambda each: each.image)):
        height, width = map(str, suggestion.frame_hw)
        name = suggestion.image.name
        image = add(root, "image", id=str(order), name=name, width=width, height=height)
        for x, y in suggestion.heads_xy:
            add(image, "points", label=LABEL, source="auto", occluded="0", points=f"{x},{y}")
    ElementTree.indent(root)
    paths = (folder / f"cvat_{number}.xml" for number in itertools.count(1))
    path = next(path for path in paths if not path.exists())
    with written_whole(path) as draft:
        ElementTree.ElementTree(root).write(draft, encoding="utf-8", xml_declaration=True)
    return path
