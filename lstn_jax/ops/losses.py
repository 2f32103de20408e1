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
    tiny = 1e-7
    deviance = density - target + target * (jnp.log(target + tiny) - jnp.log(density + tiny))
    counts = [jnp.abs(_pool(density - target, size)).sum(axis=(1, 2)) for size in POOL_SIZES]
    return deviance.sum(axis=(1, 2)) + sum(counts) / len(counts)


def _pool(maps: Array, size: int) -> Array:
    maps = jnp.pad(maps, ((0, 0), (0, -maps.shape[1] % size), (0, -maps.shape[2] % size)))
    return split_blocks(maps, (maps.shape[1] // size, maps.shape[2] // size)).sum(axis=(3, 4))


def warp_error(warped: Array, next_target: Array, similarity: Array) -> Array:
    """Eq. 6, with `similarity` [B, H, W] from Eq. 7."""
    _, rows, columns = similarity.shape
    errors = split_blocks(jnp.square(warped - next_target), (rows, columns)).sum(axis=(3, 4))
    return (similarity * errors).sum(axis=(1, 2)) / 2


REGRESSION_LOSSES = {"squared": squared_error, "poisson": poisson_and_counts}
