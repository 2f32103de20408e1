"""CSV with a row for each person: `frame,x,y` or `image,x,y`."""

import operator
import re
from collections.abc import Collection
from pathlib import Path, PurePath

from lstn_jax.annotations.own.marks import (
    UNNAMED,
    Marks,
    around,
    damaged,
    point,
    stated_size,
)
from lstn_jax.annotations.own.table import Table, find_table
from lstn_jax.errors import InputError
from lstn_jax.video.recording import VIDEO_SUFFIXES

CORNERS = ("xmin", "ymin", "xmax", "ymax")
SPELLINGS = {
    "frame": ("frame", "frameid", "frameidx", "frameindex", "frameno", "framenumber"),
    "image": ("image", "file", "filename", "imagefile", "imagename", "imagepath", "img"),
    "video": ("video", "clip"),
    "class": ("class", "category", "classname", "label"),
    "width": ("width", "imagewidth", "w"),
    "height": ("height", "imageheight", "h"),
    **{
        axis: (axis, f"c{axis}", f"{axis}px", f"head{axis}", f"center{axis}", f"centre{axis}")
        for axis in "xy"
    },
    **{corner: (corner,) for corner in CORNERS},
}


def read_points_csv(path: Path) -> list[Marks] | None:
    table = find_table(path, SPELLINGS, _has_coordinates)
    if table is None:
        return None
    columns = table.columns
    has_points = "x" in columns and "y" in columns
    coordinates = operator.itemgetter(
        *(columns[name] for name in ("xy" if has_points else CORNERS))
    )
    naming = {
        name: columns[name]
        for name in ("video", "frame", "image", "width", "height")
        if name in columns
    }
    label_column = columns.get("class")

    frames: dict[tuple[object, ...], Marks] = {}
    as_written: dict[tuple[str, ...], Marks] = {}  # Most rows name a frame that is known.
    nobody: dict[Marks, int] = {}
    decimals = _DecimalMarks(table)
    for line, cells in table.rows():
        try:
            key = tuple([cells[index] for index in naming.values()])
            if (marks := as_written.get(key)) is None:
                named = _named_frame(
                    path, line, dict(zip(naming, map(str.strip, key), strict=True))
                )
                marks = frames.setdefault((named.video, named.frame, named.image), named)
                _require_one_size(marks, named)
                as_written[key] = marks
            values = coordinates(cells)
            if not "".join(values).strip():
                nobody[marks] = line
                continue
            label = (label_column is not None and cells[label_column].strip()) or UNNAMED
            if has_points:
                marks.shapes.append(point(label, values[0], values[1], line))
            else:
                marks.shapes.append(around(label, (values[:2], values[2:]), line))
            decimals.see(values, line)
        except ValueError as error:
            raise damaged(f"{path}: line {line}", error) from error
    decimals.require_clear()
    for marks, line in nobody.items():
        if marks.shapes:
            raise InputError(
                f"{path}: line {line}: has no x and y, which means that nobody is in the frame, "
                f"but line {marks.shapes[0].line} marks someone in it. Fill it in or remove it."
            )
    return list(frames.values())


def _has_coordinates(names: Collection[str]) -> bool:
    return {"x", "y"} <= set(names) or set(CORNERS) <= set(names)


def _named_frame(path: Path, line: int, cells: dict[str, str]) -> Marks:
    size_wh = stated_size(cells.get("width"), cells.get("height"))
    marks = Marks(path, line, video=cells.get("video") or None, size_wh=size_wh, saved_by_user=True)
    name, frame = cells.get("image"), cells.get("frame")
    if name and PurePath(name).suffix.lower() not in VIDEO_SUFFIXES:
        marks.image = name
    elif frame:
        marks.video = marks.video or name
        marks.frame = frame_number(frame)
    elif "frame" in cells or "image" in cells:
        raise ValueError("the row names no frame or image")
    else:
        marks.image = path.name  # The points of the image that has the file's name.
    return marks


def frame_number(text: str) -> int:
    # Not three zeros: 1.000 may be a thousand.
    if not (digits := re.fullmatch(r"\+?([0-9]{1,9})([.,]00?)?", text)):
        raise ValueError(f"the frame is {text!r:.40}, not a whole number from 0")
    return int(digits[1])


def _require_one_size(marks: Marks, again: Marks) -> None:
    if marks.size_wh != again.size_wh:
        raise InputError(
            f"{again.where()}: its width and height differ from those of the same frame on line "
            f"{marks.line}. They are the frame's size; give boxes as {','.join(CORNERS)}."
        )


class _DecimalMarks:
    """Makes sure that no `1.234` or `1,234` in a table may be over a thousand."""

    def __init__(self, table: Table) -> None:
        self.path = table.path
        self.certain = {"."} if table.delimiter == "," else set()
        self.doubtful: dict[str, tuple[int, str]] = {}

    def see(self, values: tuple[str, ...], line: int) -> None:
        for value in values:
            mark = "," if "," in value else "."
            if mark in self.certain or mark not in value:
                continue
            if re.fullmatch(r"[1-9][.,]\d{3}", value.strip()):
                self.doubtful.setdefault(mark, (line, value))
            else:
                self.certain.add(mark)

    def require_clear(self) -> None:
        for mark, (line, value) in self.doubtful.items():
            if mark not in self.certain:
                raise InputError(
                    f"{self.path}: line {line}: {value!r} may have decimals or be over a thousand. "
                    "Save the file with no thousands separator, and with one or two decimals."
                )
