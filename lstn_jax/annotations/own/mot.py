"""The MOT Challenge's `gt.txt`: frame, id, left, top, width, height, flag, class, visibility."""

import re
from pathlib import Path

from lstn_jax.annotations.own.marks import (
    Marks,
    Shape,
    damaged,
    from_corner,
    number,
    read_text,
    whole_number,
)

# For a sequence with no `labels.txt`.
CLASSES = (
    *("pedestrian", "person on vehicle", "car", "bicycle", "motorbike", "non motorized vehicle"),
    *("static person", "distractor", "occluder", "occluder on the ground", "occluder full"),
    *("reflection", "crowd"),
)
MOT15_COLUMNS = 10  # Its last three are a position in the world, not a class.


def read_mot(path: Path) -> list[Marks] | None:
    lines = read_text(path).split("\n")
    first = next((line for line in lines if line.strip()), "")
    if path.name != "gt.txt" and not re.match(r"(\s*-?[\d.]+\s*,){5}", first):
        return None
    names_file = path.with_name("labels.txt")
    own_names = names_file.is_file() and names_file != path
    classes = tuple(read_text(names_file).strip().split("\n")) if own_names else CLASSES
    sequence = path.parent.parent if path.parent.name == "gt" else path.parent
    named_from_1 = not any(sequence.glob("*/000000.*"))

    frames: dict[int, Marks] = {}
    columns = first.count(",") + 1
    for line, text in enumerate(lines, start=1):
        if not text.strip():
            continue
        cells = text.split(",")
        try:
            if len(cells) != columns or columns < 6:
                raise ValueError(f"{text!r:.60} has {len(cells)} values, not {max(columns, 6)}")
            frame = whole_number(cells[0], "the frame", least=1)
            if frame not in frames:
                image = f"{frame:06}" if named_from_1 else None
                frames[frame] = Marks(path, line, image, frame - 1, classes=classes)
            frames[frame].shapes.append(_box(cells, classes, line))
        except ValueError as error:
            raise damaged(f"{path}: line {line}", error) from error
    return list(frames.values())


def _box(cells: list[str], classes: tuple[str, ...], line: int) -> Shape:
    has_class = len(cells) > 7 and len(cells) != MOT15_COLUMNS and number(cells[7]) != -1
    order = whole_number(cells[7], "the class", least=1) if has_class else 1
    if order > len(classes):
        raise ValueError(f"the class is {order}, and there are only {len(classes)}")
    label = classes[order - 1].strip()
    if len(cells) > 6 and number(cells[6], "the flag") == 0:
        label = f"ignored {label}"
    return from_corner(label, cells[2:6], line)
