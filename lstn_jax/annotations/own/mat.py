"""MATLAB files laid out as Mall's or as ShanghaiTech's."""

from pathlib import Path

import numpy as np

from lstn_jax.annotations.matlab import matlab_file, points, points_by_frame
from lstn_jax.annotations.own.marks import UNNAMED, Marks, Shape, point


def read_mat(path: Path) -> list[Marks] | None:
    with matlab_file(path, "`frame{i}.loc` or `image_info.location`") as variables:
        if "image_info" in variables:
            shapes = _shapes(points(variables["image_info"]["location"]))
            image = path.name.removeprefix("GT_")
            return [Marks(path, image=image, shapes=shapes, saved_by_user=True, may_stray=True)]
        if "frame" in variables:
            return [
                Marks(path, frame=frame, shapes=_shapes(heads_xy), saved_by_user=True)
                for frame, heads_xy in enumerate(points_by_frame(variables["frame"]))
            ]
    return None


def _shapes(heads_xy: np.ndarray) -> list[Shape]:
    return [point(UNNAMED, x, y) for x, y in heads_xy.tolist()]
