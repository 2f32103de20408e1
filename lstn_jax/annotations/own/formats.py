"""Which reader a file needs, from its suffix and its content."""

import functools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from absl import logging

from lstn_jax.annotations.own.coco import read_coco
from lstn_jax.annotations.own.cvat import read_cvat
from lstn_jax.annotations.own.labelme import read_labelme
from lstn_jax.annotations.own.marks import Marks, blamed, read_text
from lstn_jax.annotations.own.mat import read_mat
from lstn_jax.annotations.own.mot import read_mot
from lstn_jax.annotations.own.points_csv import read_points_csv
from lstn_jax.annotations.own.table import find_table
from lstn_jax.annotations.own.via import read_via_csv, read_via_json
from lstn_jax.annotations.own.yolo import class_names, read_yolo
from lstn_jax.errors import InputError

SUFFIXES = frozenset({".csv", ".json", ".mat", ".tsv", ".txt", ".xml"})
# Lists of names and of images, and a detector's guesses, which come with YOLO and MOT labels.
COMPANIONS = frozenset(
    f"{name}.txt"
    for name in ("classes", "det", "labels", "readme", "test", "train", "val", "valid")
)


def read_label_files(
    paths: Sequence[Path], top: Path, has_picture: Callable[[Path], bool]
) -> Iterator[list[Marks]]:
    """The frames of each file that holds labels. `has_picture`: a video or image has its name."""
    names_in = functools.cache(functools.partial(class_names, top=top))
    unread = []
    for path in paths:
        frames = read_labels(path, names_in) if path.name != "det.txt" else None
        # An empty text file is YOLO's only if there is an image for it.
        if frames and frames[0].in_fractions and not (frames[0].shapes or has_picture(path)):
            frames = None
        if frames is not None:
            yield frames
        elif path.suffix.lower() in (".csv", ".tsv") and not _holds_counts(path):
            raise InputError(
                f"{path}: has no header with the columns x and y. Make its first line frame,x,y or "
                "image,x,y and save it as UTF-8; or, if it holds no labels, move it away."
            )
        elif path.suffix.lower() == ".txt" and has_picture(path):
            raise InputError(
                f"{path}: line 1: is neither a header such as frame,x,y nor a line of YOLO or MOT "
                "labels. Correct it; or, if the file holds no labels, move it away."
            )
        elif path.name.lower() not in COMPANIONS:
            unread.append(path)
    if unread:
        others = f" and {len(unread) - 3} more" if len(unread) > 3 else ""
        logging.warning("No known labels in: %s%s.", ", ".join(map(str, unread[:3])), others)


def read_labels(
    path: Path, names_in: Callable[[Path], Mapping[int, str]] = lambda folder: {}
) -> list[Marks] | None:
    """None if it is in no known format. `names_in` gives YOLO's class names for a folder."""
    readers: list[Callable[[], list[Marks] | None]]
    with blamed(path):
        match path.suffix.lower():
            case ".xml":
                return read_cvat(path)
            case ".mat":
                return read_mat(path)
            case ".json":
                document = json.loads(read_text(path), object_pairs_hook=_with_unique_keys)
                if not isinstance(document, dict):
                    return None
                readers = [
                    functools.partial(reader, path, document)
                    for reader in (read_labelme, read_via_json, read_coco)
                ]
            case ".txt":
                readers = [
                    lambda: read_mot(path),
                    lambda: read_points_csv(path),
                    lambda: read_yolo(path, names_in(path.parent)),
                ]
            case _:
                readers = [lambda: read_via_csv(path), lambda: read_points_csv(path)]
        return next((frames for read in readers if (frames := read()) is not None), None)


def _with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep only the last of two lists of shapes."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key!r:.60} is there twice")
            seen.add(key)
    return entries


def _holds_counts(path: Path) -> bool:
    return find_table(path, {"count": ("count",)}, {"count"}.issubset) is not None
