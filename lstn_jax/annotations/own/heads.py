"""From a frame's shapes to one point on each head."""

import collections
import statistics
from collections.abc import Collection, Sequence

import numpy as np
from absl import logging

from lstn_jax.annotations.own.classes import BODIES, HEADS, OPTION, plain
from lstn_jax.annotations.own.marks import BOX, POINT, Marks, Shape
from lstn_jax.errors import InputError
from lstn_jax.ops.preprocessing import Size

BOX_CHOICES = ("auto", "heads", "bodies")
# Heights over widths: about 1.3 for a head, and 2.5 for someone standing.
LEAST_BODY_RATIO = 1.75
# Of a body box's height. The head's centre is at 0.07 for someone standing, and lower if seated.
HEAD_DEPTH = 0.1


def body_labels(frames: Sequence[Marks], people: Collection[str], boxes: str) -> set[str]:
    """The labels whose boxes hold a body: by their name, or else by their usual shape."""
    ratios = collections.defaultdict(list)
    for marks in frames:
        for label, kind, left, top, right, bottom, _ in marks.shapes:
            if kind == BOX and label in people and right > left:
                ratios[label].append((bottom - top) / (right - left))
    if boxes != "auto":
        return set(ratios) if boxes == "bodies" else set()
    bodies = set()
    for label, values in ratios.items():
        if plain(label) in HEADS:
            continue
        if plain(label) in BODIES or statistics.median(values) >= LEAST_BODY_RATIO:
            bodies.add(label)
        taken, other = ("bodies", "heads") if label in bodies else ("heads", "bodies")
        logging.info(
            "Boxes of %r are taken as %s. If they are not, add --config.dataset.options.boxes=%s.",
            *(label, taken, other),
        )
    return bodies


def in_pixels(shapes: Sequence[Shape], frame_hw: Size) -> list[Shape]:
    height, width = frame_hw
    return [
        Shape(label, kind, left * width, top * height, right * width, bottom * height, line)
        for label, kind, left, top, right, bottom, line in shapes
    ]


def one_shape_each(marks: Marks, people: Collection[str]) -> list[Shape]:
    """The people's shapes. Where both heads and body boxes are marked, the heads."""
    shapes = [shape for shape in marks.shapes if shape.label in people]
    for shape in shapes:
        if shape.kind not in (POINT, BOX):
            raise InputError(
                f"{marks.where(shape)}: a {shape.kind} of {shape.label!r} does not mark one "
                "person. Replace it with a point or a box."
            )
    head_labels = {label for label in people if plain(label) in HEADS}
    heads = [shape for shape in shapes if shape.label in head_labels]
    if not heads:
        return shapes
    rest = [shape for shape in shapes if shape.kind == POINT or shape.label in head_labels]
    bodies = len(shapes) - len(rest)
    if bodies > len(heads) or len({plain(shape.label).rstrip("s") for shape in heads}) > 1:
        labels = ", ".join(sorted({repr(shape.label) for shape in shapes}))
        raise InputError(
            f"{marks.where()}: has {labels}, which may mark the same people. "
            f"Say which to count with {OPTION}=NAME."
        )
    return rest


def head_points(shapes: Sequence[Shape], bodies: Collection[str], frame_hw: Size) -> np.ndarray:
    """[N, 2]: a point itself, a head box's centre, or a point near the top of a body box."""
    corners = np.array([shape[2:6] for shape in shapes], np.float64).reshape(-1, 2, 2)
    starts_xy, ends_xy = corners[:, 0], corners[:, 1]
    heads_xy = (starts_xy + ends_xy) / 2
    is_body = np.array([shape.label in bodies for shape in shapes], bool)
    heads_xy[is_body, 1] = (starts_xy + HEAD_DEPTH * (ends_xy - starts_xy))[is_body, 1]
    # Someone who is walking into the picture counts, though their head is not yet in it.
    in_view = is_body & ((ends_xy > 0) & (starts_xy < frame_hw[::-1])).all(axis=1)
    heads_xy[in_view] = heads_xy[in_view].clip(0, frame_hw[::-1])
    return heads_xy
