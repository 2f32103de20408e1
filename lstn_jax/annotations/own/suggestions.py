"""Telling a model's untouched suggestion from a corrected one.

The image's name holds a digest of the suggested points, since no other mark survives every
labelling tool and export format.
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import PureWindowsPath

from lstn_jax.annotations.own.marks import Marks

CONFIRMED = "confirmed"  # A flag in LabelMe, and a tag in CVAT.
DECIMALS = 1
_SUFFIX = re.compile(r"_suggested-([0-9a-f]{8})")


def suggested_stem(frame_name: str, heads_xy: Iterable[Iterable[float]]) -> str:
    return f"{frame_name}_suggested-{_digest(heads_xy)}"


def frame_name(stem: str) -> str:
    return _SUFFIX.split(stem)[0]


def is_untouched(marks: Marks) -> bool:
    """Whether these are still exactly a model's points, which nobody has confirmed."""
    if marks.confirmed or not marks.image or "_suggested-" not in marks.image:
        return False
    digests = _SUFFIX.findall(PureWindowsPath(marks.image).name)
    return _digest((shape.left, shape.top) for shape in marks.shapes) in digests


def _digest(heads_xy: Iterable[Iterable[float]]) -> str:
    points = sorted(",".join(f"{value:.{DECIMALS}f}" for value in head) for head in heads_xy)
    return hashlib.sha256(";".join(points).encode()).hexdigest()[:8]
