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
    space_to_depth,
    standardise,
)
from lstn_jax.models.light import Residual

HINT_CHANNELS = 64
# The modules of each convolution at stride 4. Their backward pass is a third of a training step.
FIRST_LAYERS = (("patches", "norm"), ("stem",))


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

        x = Patches(32, name="patches")(standardise(frames, mode.dtype))
        x = nn.relu(BatchNorm(name="norm")(x, mode))
        fine = down(layer(x, 48, 3, "stem"), 64, 8)
        coarse = down(fine, 96, 16)
        coarse = layer(up(down(coarse, 96, 32), coarse, "up32"), 64, 3, "join")
        if self.is_initializing() or self.is_mutable_collection("intermediates"):
            self.sow("intermediates", "hints", Conv(HINT_CHANNELS, size=1, name="hint")(coarse))
        return Density(name="density")(layer(up(coarse, fine, "up16"), 48, 1, "head"))


class Patches(nn.Module):
    """An 8x8 convolution of stride 4, padded by 2, with the weights of `nn.Conv`."""

    features: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        shape = (8, 8, x.shape[-1], self.features)
        kernel = self.param("kernel", nn.initializers.lecun_normal(), shape).astype(x.dtype)
        return lax.platform_dependent(
            jnp.pad(x, ((0, 0), (2, 2), (2, 2), (0, 0))),
            kernel,
            cpu=_by_quarters,
            default=lambda x, k: lax.conv_general_dilated(
                x, k, (4, 4), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC")
            ),
        )


def _by_quarters(x: Array, kernel: Array) -> Array:
    """Each 4x4 of pixels is a quarter of four patches. XLA's convolution is slow on 3 channels."""
    squares, features = space_to_depth(x, 4), kernel.shape[-1]
    weights = kernel.reshape(2, 4, 2, -1, features).transpose(1, 3, 0, 2, 4)
    parts = squares.reshape(-1, squares.shape[-1]) @ weights.reshape(-1, 4 * features)
    parts = parts.reshape(*squares.shape[:3], 4, features)
    return parts[:, :-1, :-1, 0] + parts[:, :-1, 1:, 1] + parts[:, 1:, :-1, 2] + parts[:, 1:, 1:, 3]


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
