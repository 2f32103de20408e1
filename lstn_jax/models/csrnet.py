"""CSRNet (Li, Zhang and Chen, 2018), one of the paper's baselines."""

from flax import linen as nn
from jax import Array

from lstn_jax.models.layers import INFERENCE, Conv, Density, Mode, standardise
from lstn_jax.models.vgg16 import Trunk

TRUNK_DEPTH = 10
DILATED_WIDTHS = (512, 512, 512, 256, 128, 64)


class Csrnet(nn.Module):
    """VGG-16's first ten convolutions, then six dilated ones.

    The original's output is linear. Ours is a softplus, so that no count is negative.
    """

    @nn.compact
    def __call__(self, frames: Array, mode: Mode = INFERENCE) -> Array:
        x = Trunk(TRUNK_DEPTH, name="trunk")(standardise(frames, mode.dtype), mode)
        for layer, width in enumerate(DILATED_WIDTHS, start=1):
            x = nn.relu(Conv(width, dilation=2, name=f"dilated{layer}")(x))
        return Density(name="density")(x)
