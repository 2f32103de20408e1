"""A regressor with a hundredth of VGG-16's arithmetic, trained from scratch."""

import jax.numpy as jnp
from flax import linen as nn
from jax import Array, lax

from lstn_jax.models.layers import INFERENCE, ConvNorm, Density, Mode, space_to_depth, standardise


class Residual(nn.Module):
    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        y = nn.relu(ConvNorm(x.shape[-1], name="first")(x, mode))
        return nn.relu(x + ConvNorm(x.shape[-1], name="second")(y, mode))


class Light(nn.Module):
    """Residual blocks at strides 8 and 16, joined at stride 8.

    It steps down by space-to-depth and a 1x1: on a CPU, XLA is slow at thin, strided and depthwise
    convolutions, and slower still at their gradients.
    """

    @nn.compact
    def __call__(self, frames: Array, mode: Mode = INFERENCE) -> Array:
        def layer(x: Array, features: int, size: int, name: str) -> Array:
            return nn.relu(ConvNorm(features, size, name=name)(x, mode))

        x = layer(space_to_depth(standardise(frames, mode.dtype), 4), 32, 1, "down4")
        x = layer(x, 32, 3, "stem")
        fine = Residual(name="fine")(layer(space_to_depth(x, 2), 64, 1, "down8"), mode)
        coarse = Residual(name="coarse")(layer(space_to_depth(fine, 2), 96, 1, "down16"), mode)
        coarse = ConvNorm(64, size=1, name="up")(coarse, mode)
        coarse = jnp.repeat(jnp.repeat(coarse, 2, axis=1), 2, axis=2)
        x = nn.relu(fine + lax.slice(coarse, (0, 0, 0, 0), fine.shape))
        return Density(name="density")(layer(x, 48, 3, "head"))
