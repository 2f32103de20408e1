"""The .mat files of Mall, UCSD and ShanghaiTech."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from lstn_jax.errors import InputError


@contextlib.contextmanager
def matlab_file(path: Path, expected: str) -> Iterator[dict[str, Any]]:
    """Yields the variables. If the block finds them other than `expected`, the file is blamed."""
    if not path.is_file():
        raise InputError(f"{path}: this label file is missing. Unpack the dataset again.")
    try:
        yield scipy.io.loadmat(path, simplify_cells=True)
    except InputError:
        raise
    except Exception as error:  # SciPy raises a dozen kinds on a damaged file.
        raise InputError(
            f"{path}: is damaged, or does not hold {expected} ({type(error).__name__}: {error}). "
            "Replace it with the publisher's copy."
        ) from error


def points(locations: Any) -> np.ndarray:
    """[N, 2] from MATLAB's rows of x and y, where the first pixel's centre is 1."""
    if np.size(locations) == 0:
        return np.zeros((0, 2))
    heads_xy = np.atleast_2d(np.asarray(locations, np.float64))[:, [0, 1]] - 0.5
    if not np.isfinite(heads_xy).all():
        raise ValueError("a coordinate is not a number")
    return heads_xy


def points_by_frame(frames: Any) -> list[np.ndarray]:
    """From a cell array of structures with a field `loc`, which SciPy unwraps if it has one."""
    return [points(frame["loc"]) for frame in ([frames] if isinstance(frames, dict) else frames)]
