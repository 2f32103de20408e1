"""YOLO: a text file for each image, with a class, a centre and a size in fractions on each line."""

import re
from collections.abc import Mapping
from pathlib import Path

import yaml

from lstn_jax.annotations.own.marks import (
    Marks,
    blamed,
    damaged,
    from_centre,
    number,
    read_text,
    whole_number,
)

NAME_FILES = ("classes.txt", "*.names", "*.yaml", "*.yml")


def read_yolo(path: Path, names: Mapping[int, str]) -> list[Marks] | None:
    text = read_text(path)
    if text.strip() and not re.match(r"\s*[\d.]+([ \t]+[-\d.,e]+){4}", text):
        return None
    marks = Marks(
        path,
        image=str(path),
        in_fractions=True,
        # CVAT's export has an empty file for every frame, whether or not anyone looked at it.
        saved_by_user=not re.fullmatch(r"obj_\w+_data", path.parent.name),
        classes=tuple(names.values()),
    )
    for line, row in enumerate(text.split("\n"), start=1):
        if not (cells := row.split()):
            continue
        try:
            if len(cells) not in (5, 6):  # The sixth is a detector's confidence.
                raise ValueError(f"it has {len(cells)} values, not a class and a box of four")
            order = whole_number(cells[0], "the class")
            if names and order not in names:
                raise ValueError(f"the class is {order}, which the list of names does not have")
            x, y, width, height = box = [number(cell) for cell in cells[1:5]]
            if max(box) > 1.5:
                raise ValueError(f"{max(box):g} is not a fraction of the image")
            label = names.get(order, str(order))
            marks.shapes.append(from_centre(label, (x, y, width / 2, height / 2), line))
        except ValueError as error:
            raise damaged(f"{path}: line {line}", error) from error
    return [marks]


def class_names(folder: Path, top: Path) -> dict[int, str]:
    """From the nearest list in this folder, or above it as far as `top`."""
    for path in (path for pattern in NAME_FILES for path in sorted(folder.glob(pattern))):
        if not path.name.startswith(".") and (names := _listed_names(path)):
            return names
    return {} if folder == top else class_names(folder.parent, top)


def _listed_names(path: Path) -> dict[int, str]:
    if path.suffix in (".txt", ".names"):
        return dict(enumerate(name.strip() for name in read_text(path).strip().splitlines()))
    try:
        document = yaml.safe_load(read_text(path))
    except yaml.YAMLError as error:
        raise damaged(path, error) from error
    names = document.get("names", ()) if isinstance(document, dict) else ()
    with blamed(path):
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(order): str(name) for order, name in pairs}
