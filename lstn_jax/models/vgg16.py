"""The paper's regressor."""

from flax import linen as nn
from jax import Array, lax

from lstn_jax.models.layers import INFERENCE, Conv, ConvNorm, Density, Mode, standardise

WIDTHS = (64, 64, 128, 128, 256, 256, 256, 512, 512, 512, 512, 512, 512)
POOL_AFTER = (2, 4, 7)  # Without the last two poolings, for stride 8.
DILATED_FROM = 11  # Makes up for the pooling that the fifth block's weights expect.


def max_pool(x: Array) -> Array:
    """2x2. As a plain reduction, whose gradient is far faster than `nn.max_pool`'s on a CPU."""
    batch, height, width, channels = x.shape
    return x.reshape(batch, height // 2, 2, width // 2, 2, channels).max(axis=(2, 4))


class Vgg16(nn.Module):
    """VGG-16's 13 convolutions, `trunk/conv1` to `trunk/conv13`, and a small head."""

    @nn.compact
    def __call__(self, frames: Array, mode: Mode = INFERENCE) -> Array:
        x = Trunk(name="trunk")(standardise(frames, mode.dtype), mode)
        x = nn.relu(ConvNorm(128, size=1, name="head1")(x, mode))
        x = nn.relu(ConvNorm(64, name="head2")(x, mode))
        return Density(name="density")(x)


class Trunk(nn.Module):
    """The first `depth` convolutions of VGG-16."""

    depth: int = len(WIDTHS)

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        fixed = mode.fixed_layers
        if fixed:
            # A frame at a time: a batch of whole ones takes gigabytes in these first layers.
            _, frames = nn.scan(
                lambda trunk, _, frame: (None, trunk.layers(frame[None], 1, fixed)[0]),
                variable_broadcast="params",
                split_rngs={"params": False},
            )(self, None, x)
            x = lax.stop_gradient(frames)
        return self.layers(x, fixed + 1, self.depth)

    @nn.nowrap
    def layers(self, x: Array, first: int, last: int) -> Array:
        for layer in range(first, last + 1):
            dilation = 2 if layer >= DILATED_FROM else 1
            x = nn.relu(Conv(WIDTHS[layer - 1], dilation=dilation, name=f"conv{layer}")(x))
            if layer in POOL_AFTER:
                x = max_pool(x)
        return x
