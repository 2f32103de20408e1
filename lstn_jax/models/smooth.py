"""The regressor of `fast`: a light one, whose count holds still when the picture moves a pixel."""

import jax.numpy as jnp
from flax import linen as nn
from jax import Array, lax

from lstn_jax.models.layers import (
    INFERENCE,
    BatchNorm,
    Conv,
    ConvNorm,
    Density,
    Mode,
    add_coarse,
    standardise,
)
from lstn_jax.models.light import Residual

HINT_CHANNELS = 64


class Smooth(nn.Module):
    """Residual blocks at strides 8, 16 and 32, with a blur before each step down (Zhang, 2019).

    Under "intermediates" it gives `hints`, at stride 16: its guess at a teacher's features.
    """

    @nn.compact
    def __call__(self, frames: Array, mode: Mode = INFERENCE) -> Array:
        def layer(x: Array, features: int, size: int, name: str) -> Array:
            return nn.relu(ConvNorm(features, size, name=name)(x, mode))

        def down(x: Array, features: int, stride: int) -> Array:
            x = layer(halved(x), features, 1, f"down{stride}")
            return Residual(name=f"block{stride}")(x, mode)

        def up(x: Array, finer: Array, name: str) -> Array:
            return nn.relu(add_coarse(finer, ConvNorm(finer.shape[-1], size=1, name=name)(x, mode)))

        patches = nn.Conv(32, (8, 8), 4, 2, use_bias=False, dtype=mode.dtype, name="patches")
        x = nn.relu(BatchNorm(name="norm")(patches(standardise(frames, mode.dtype)), mode))
        fine = down(layer(x, 48, 3, "stem"), 64, 8)
        coarse = down(fine, 96, 16)
        coarse = layer(up(down(coarse, 96, 32), coarse, "up32"), 64, 3, "join")
        if self.is_initializing() or self.is_mutable_collection("intermediates"):
            self.sow("intermediates", "hints", Conv(HINT_CHANNELS, size=1, name="hint")(coarse))
        return Density(name="density")(layer(up(coarse, fine, "up16"), 48, 1, "head"))


def halved(x: Array) -> Array:
    """[B, H, W, C] blurred by (1, 3, 3, 1) / 8 on both axes, at every other place, rounding up."""
    for axis in (1, 2):
        odd = x.shape[axis] % 2
        padded = jnp.pad(x, [(1, 1 + odd) if other == axis else (0, 0) for other in range(4)])
        a, b, c, d = (
            lax.slice_in_dim(padded, tap, tap + x.shape[axis] + odd - 1, 2, axis)
            for tap in range(4)
        )
        x = (a + d) * 0.125 + (b + c) * 0.375
    return x
