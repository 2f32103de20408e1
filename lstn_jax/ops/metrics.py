"""Errors of counts: overall (Eq. 9), by crowd size, by region and from frame to frame."""

import math

import numpy as np

from lstn_jax.ops.blocks import rebin

GAME_LEVELS = 4
SIZE_GROUPS = 4
RESAMPLES = 2000


def count_errors(estimated: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """The paper calls the root of the mean squared error "MSE". A positive bias is an overcount."""
    errors = np.asarray(estimated, np.float64) - true
    return {
        "mae": float(np.abs(errors).mean()),
        "rmse": float(np.sqrt(np.square(errors).mean())),
        "bias": float(errors.mean()),
        "frames": len(errors),
    }


def errors_by_crowd_size(estimated: np.ndarray, true: np.ndarray) -> list[dict[str, float]]:
    """For each quarter of the frames, by true count. Frames of one count stay together."""
    limits = np.quantile(true, np.arange(1, SIZE_GROUPS) / SIZE_GROUPS, method="lower")
    group = np.searchsorted(limits, true)
    return [
        {
            "fewest": int(true[rows].min()),
            "most": int(true[rows].max()),
            **count_errors(estimated[rows], true[rows]),
        }
        for rows in (group == number for number in np.unique(group))
    ]


def region_errors(density: np.ndarray, heads_xy_share: np.ndarray) -> np.ndarray:
    """One frame's GAME at each level L: the absolute errors of 2^L x 2^L equal regions, summed.

    Args:
        density: [h, w]. A cell on the border of two regions is shared between them by area.
        heads_xy_share: [N, 2], as shares of the frame's width and height.
    """
    side = 2 ** (GAME_LEVELS - 1)
    x, y = heads_xy_share.T
    true, _, _ = np.histogram2d(y, x, bins=side, range=[(0, 1), (0, 1)])
    errors = rebin(density, (side, side)) - true
    pooled = (
        errors.reshape(2**level, side >> level, 2**level, -1).sum(axis=(1, 3))
        for level in range(GAME_LEVELS)
    )
    return np.array([np.abs(regions).sum() for regions in pooled])


def change_errors(
    estimated: np.ndarray, true: np.ndarray, adjacent: np.ndarray
) -> dict[str, float] | None:
    """The error in count[t + 1] - count[t], where `adjacent[t]`. None if no frames are adjacent."""
    if not adjacent.any():
        return None
    change = np.diff(true)[adjacent]
    return {
        "mae": float(np.abs(np.diff(estimated)[adjacent] - change).mean()),
        "mae_of_no_change": float(np.abs(change).mean()),  # What heavy smoothing tends to.
        "pairs": len(change),
    }


def mean_interval(values_by_clip: list[np.ndarray], *, seed: int = 0) -> dict[str, float] | None:
    """A 95% interval of the mean of all values, by block bootstrap. None for a single value.

    Neighbouring frames err alike, so resampling single frames would give far too narrow an
    interval. Each clip is cut into blocks of at most the root of the total number of frames.
    """
    longest = math.isqrt(sum(map(len, values_by_clip)))
    blocks = [
        block
        for values in values_by_clip
        for block in np.array_split(values, math.ceil(len(values) / longest))
    ]
    if len(blocks) < 2:
        return None
    sums, lengths = np.array([(block.sum(), len(block)) for block in blocks]).T
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(blocks), size=len(blocks)) for _ in range(RESAMPLES))
    means = [sums[drawn].sum() / lengths[drawn].sum() for drawn in draws]
    low, high = np.quantile(means, [0.025, 0.975])
    return {"low": float(low), "high": float(high), "blocks": len(blocks)}
