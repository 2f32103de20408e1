"""The locality-constrained spatial transformer (Eq. 4)."""

import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from lstn_jax.ops.blocks import split_blocks
from lstn_jax.ops.preprocessing import Size
from lstn_jax.ops.sampler import warp_blocks


class Localisation(nn.Module):
    """Density [B, h, w] -> an affine map for each block [B, H, W, 2, 3]; at first the identity."""

    grid_hw: Size

    @nn.compact
    def __call__(self, density: Array) -> Array:
        blocks = split_blocks(density, self.grid_hw)
        x = blocks.reshape(-1, *blocks.shape[3:], 1)
        # Pooling forgets where people are, and the way they walk depends on it.
        y_and_x = jnp.indices(x.shape[1:3]) / max(x.shape[1:3]) - 0.5
        x = jnp.concatenate([x, x * jnp.moveaxis(y_and_x, 0, -1)], axis=-1)
        for layer, features in enumerate((16, 32), start=1):
            x = nn.relu(nn.Conv(features, (5, 5), strides=2, name=f"conv{layer}")(x))
        x = x.mean(axis=(1, 2)).reshape(*blocks.shape[:3], -1)

        kernel = self.param("kernel", nn.initializers.zeros, (*self.grid_hw, x.shape[-1], 2, 3))
        bias = self.param("bias", nn.initializers.zeros, (*self.grid_hw, 2, 3))
        change = jnp.einsum("bijf,ijfck->bijck", x, kernel) + bias
        # Shifts are in half blocks, so that a step in any of the six moves a corner about as far.
        return jnp.eye(2, 3) + change * jnp.array([1, 1, max(blocks.shape[3:]) / 2])


class Lst(nn.Module):
    """Frame t's density -> frame t + 1's."""

    grid_hw: Size

    @nn.compact
    def __call__(self, density: Array) -> Array:
        return warp_blocks(density, Localisation(self.grid_hw, name="localisation")(density))
