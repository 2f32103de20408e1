"""Losses on density maps [B, h, w]. Each gives one value for each frame, [B]."""

import jax.numpy as jnp
from jax import Array

from lstn_jax.ops.blocks import split_blocks

POOL_SIZES = (4, 8, 16)


def squared_error(density: Array, target: Array) -> Array:
    """Eq. 3."""
    return jnp.square(density - target).sum(axis=(1, 2)) / 2


def poisson_and_counts(density: Array, target: Array) -> Array:
    """Poisson deviance in each cell, plus the absolute error of counts in ever larger squares."""
    counts = [jnp.abs(pool(density - target, size)).sum(axis=(1, 2)) for size in POOL_SIZES]
    return _deviance(density, target) + sum(counts) / len(counts)


def pooled_poisson(density: Array, target: Array) -> Array:
    """Poisson deviance in cells, and in ever larger squares.

    It is least at the expected count. An absolute error is least at the median, which is nobody
    wherever a person is less likely than not, so it undercounts on frames that are new.
    """
    squares = [_deviance(pool(density, size), pool(target, size)) for size in (2, *POOL_SIZES)]
    return _deviance(density, target) + sum(squares)


def _deviance(density: Array, target: Array) -> Array:
    tiny = 1e-7
    cells = density - target + target * (jnp.log(target + tiny) - jnp.log(density + tiny))
    return cells.sum(axis=(1, 2))


def pool(maps: Array, size: int) -> Array:
    """The sums over squares of this many cells."""
    maps = jnp.pad(maps, ((0, 0), (0, -maps.shape[1] % size), (0, -maps.shape[2] % size)))
    return split_blocks(maps, (maps.shape[1] // size, maps.shape[2] // size)).sum(axis=(3, 4))


def warp_error(warped: Array, next_target: Array, similarity: Array) -> Array:
    """Eq. 6, with `similarity` [B, H, W] from Eq. 7."""
    _, rows, columns = similarity.shape
    errors = split_blocks(jnp.square(warped - next_target), (rows, columns)).sum(axis=(3, 4))
    return (similarity * errors).sum(axis=(1, 2)) / 2


def hint_error(guess: Array, hints: Array) -> Array:
    """Features [B, h, w, C], against a weight and a teacher's features [B, h, w, 1 + C]."""
    return (hints[..., :1] * jnp.square(guess - hints[..., 1:])).mean(axis=(1, 2, 3))


REGRESSION_LOSSES = {
    "squared": squared_error,
    "poisson": poisson_and_counts,
    "pooled": pooled_poisson,
}
