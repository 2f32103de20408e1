"""A regressor with a hundredth of VGG-16's arithmetic, trained from scratch."""

from flax import linen as nn
from jax import Array

from lstn_jax.models.layers import (
    INFERENCE,
    ConvNorm,
    Density,
    Mode,
    add_coarse,
    space_to_depth,
    standardise,
)


class Residual(nn.Module):
    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        y = nn.relu(ConvNorm(x.shape[-1], name="first")(x, mode))
        return nn.relu(x + ConvNorm(x.shape[-1], name="second")(y, mode))


class Light(nn.Module):
    """Residual blocks at strides 8 and 16, joined at stride 8.

    It steps down by space-to-depth and a 1x1: on a CPU, XLA is slow at thin, strided and depthwise
    convolutions, and slower still at their gradients.

    Attributes:
        wide_view: Adds a block at stride 32, which sees the whole of a near person.
    """

    wide_view: bool = False

    @nn.compact
    def __call__(self, frames: Array, mode: Mode = INFERENCE) -> Array:
        def layer(x: Array, features: int, size: int, name: str) -> Array:
            return nn.relu(ConvNorm(features, size, name=name)(x, mode))

        def down(x: Array, features: int, stride: int, name: str) -> Array:
            x = layer(space_to_depth(x, 2), features, 1, f"down{stride}")
            return Residual(name=name)(x, mode)

        def up(x: Array, finer: Array, name: str) -> Array:
            return nn.relu(add_coarse(finer, ConvNorm(finer.shape[-1], size=1, name=name)(x, mode)))

        x = layer(space_to_depth(standardise(frames, mode.dtype), 4), 32, 1, "down4")
        fine = down(layer(x, 32, 3, "stem"), 64, 8, "fine")
        coarse = down(fine, 96, 16, "coarse")
        if self.wide_view:
            coarse = layer(up(down(coarse, 96, 32, "wide"), coarse, "up32"), 64, 3, "join")
        return Density(name="density")(layer(up(coarse, fine, "up"), 48, 3, "head"))
