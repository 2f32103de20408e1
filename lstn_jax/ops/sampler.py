"""The bilinear affine sampler (Eq. 4 and 5)."""

import jax
import jax.numpy as jnp
from jax import Array

from lstn_jax.ops.blocks import join_blocks

# An accelerator's default would round coordinates to 8 bits.
EXACT = jax.lax.Precision.HIGHEST


def sample_bilinear(maps: Array, rows: Array, columns: Array) -> Array:
    """Reads maps [B, h, w] at positions [B, P]. Cell i is at i, and all beyond the edge is zero.

    A matrix product, not a gather: gathers and their gradients are slow on a TPU.
    """
    by_row = jnp.einsum("bph,bhw->bpw", _weights(rows, maps.shape[1]), maps, precision=EXACT)
    return jnp.sum(by_row * _weights(columns, maps.shape[2]), axis=-1)


def _weights(positions: Array, size: int) -> Array:
    # Not max(0, 1 - |d|), whose gradient is wrong at whole positions, where the identity starts.
    below = jnp.floor(positions)[..., None]
    fraction, cells = positions[..., None] - below, jnp.arange(size)
    return (cells == below) * (1 - fraction) + (cells == below + 1) * fraction


def warp_blocks(maps: Array, theta: Array) -> Array:
    """Moves each block by its own affine map.

    Args:
        maps: [B, h, w].
        theta: [B, H, W, 2, 3]. Takes (x, y, 1) in the output to (x, y) in the input, in cells from
            the block's centre. A block reads from the whole map, so people can cross its edge.
    """
    batch, grid_rows, grid_columns = theta.shape[:3]
    height, width = maps.shape[1] // grid_rows, maps.shape[2] // grid_columns
    y, x = jnp.indices((height, width), theta.dtype)
    target = jnp.stack([x - (width - 1) / 2, y - (height - 1) / 2, jnp.ones_like(x)])
    source_x, source_y = jnp.einsum("bijck,kyx->cbijyx", theta, target, precision=EXACT)  # Eq. 5
    centre_y, centre_x = jnp.indices((grid_rows, grid_columns, 1, 1), theta.dtype)[:2] + 0.5
    rows = source_y + centre_y * height - 0.5
    columns = source_x + centre_x * width - 0.5
    values = sample_bilinear(maps, rows.reshape(batch, -1), columns.reshape(batch, -1))
    return join_blocks(values.reshape(rows.shape))
