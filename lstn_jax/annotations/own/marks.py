"""What every reader gives: the shapes that a file draws on one frame."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from lstn_jax.errors import InputError

UNNAMED = "unnamed"
POINT, BOX, CROWD = "point", "box", "crowd"
# What Python raises when a file is not laid out as its format says.
DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class Shape(NamedTuple):
    """`kind` is POINT, BOX, CROWD, or the tool's word for a shape that cannot mark a person."""

    label: str
    kind: str
    left: float
    top: float
    right: float
    bottom: float
    line: int  # 0 in formats that have no lines.


@dataclass(eq=False)
class Marks:
    """One frame in one label file.

    Attributes:
        image: Its file's name as written. With `frame`, the name that the tool would give it.
        frame: From 0, in a video or a folder of frames.
        video: The name of that video or folder, if the file gives one.
        video_is_a_hint: The name is from an upload, so the video may go by another by now.
        size_wh: The size that it was labelled at, if the file gives it.
        confirmed: Someone said that the shapes are all there is, even if there are none.
        saved_by_user: False for a frame that a tool may list only because it was loaded.
        may_stray: The format's own tool leaves a few points far off the frame.
        classes: The file's list of classes, used or not.
    """

    file: Path
    line: int = 0
    image: str | None = None
    frame: int | None = None
    video: str | None = None
    video_is_a_hint: bool = False
    shapes: list[Shape] = field(default_factory=list)
    size_wh: tuple[float, float] | None = None
    in_fractions: bool = False
    confirmed: bool = False
    saved_by_user: bool = False
    may_stray: bool = False
    classes: Sequence[str] = ()

    def where(self, shape: Shape | None = None) -> str:
        line = (shape and shape.line) or self.line
        picture = self.image if self.frame is None else f"frame {self.frame}"
        return f"{self.file}: line {line}" if line else f"{self.file}: {picture}"


def number(value: Any, name: str = "a coordinate") -> float:
    """From a number or its text, with either decimal mark."""
    try:
        parsed = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        parsed = math.nan
    if isinstance(value, bool) or not abs(parsed) < 1e9:
        raise ValueError(f"{name} is {value!r:.40}, not a usable number")
    return parsed


def whole_number(value: Any, name: str, least: int = 0) -> int:
    parsed = number(value, name)
    if parsed < least or not parsed.is_integer():
        raise ValueError(f"{name} is {value!r}, not a whole number from {least}")
    return int(parsed)


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    """Tools write nothing, or 0, when they do not know it."""
    size_wh = number(width or 0, "the width"), number(height or 0, "the height")
    return size_wh if min(size_wh) > 0 else None


def point(label: str, x: Any, y: Any, line: int = 0) -> Shape:
    x, y = number(x, "x"), number(y, "y")
    return Shape(label, POINT, x, y, x, y, line)


def around(label: str, points_xy: Iterable[Any], line: int = 0, kind: str = BOX) -> Shape:
    """The box around an outline, or around two opposite corners."""
    pairs = [(number(x, "x"), number(y, "y")) for x, y in points_xy]
    if len(pairs) < 2:
        raise ValueError(f"a {kind} has fewer than two points")
    xs, ys = zip(*pairs, strict=True)
    return Shape(label, kind, min(xs), min(ys), max(xs), max(ys), line)


def from_corner(label: str, xywh: Iterable[Any], line: int = 0, kind: str = BOX) -> Shape:
    x, y, width, height = map(number, xywh)
    (left, right), (top, bottom) = sorted((x, x + width)), sorted((y, y + height))
    return Shape(label, kind, left, top, right, bottom, line)


def from_centre(label: str, xy_radii: Iterable[Any], line: int = 0) -> Shape:
    x, y, across, down = map(number, xy_radii)
    return from_corner(label, (x - across, y - down, 2 * across, 2 * down), line)


def listed(value: Any, name: str) -> list[Any]:
    """Or a loop over damaged JSON, such as {} or "", would find no shapes and no fault."""
    if not isinstance(value, list):
        raise TypeError(f"{name} is {value!r:.40}, not a list")
    return value


def read_text(path: Path) -> str:
    # A byte that is not UTF-8 spoils a name or a number, and that is reported with its line.
    return path.read_text(encoding="utf-8-sig", errors="replace")


def damaged(where: object, error: Exception) -> InputError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return InputError(f"{where}: {cause}. Correct it, or export the labels again.")


@contextlib.contextmanager
def blamed(where: object) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise damaged(where, error) from error
