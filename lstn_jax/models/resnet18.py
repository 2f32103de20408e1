"""ResNet-18 to its third stage (He et al., 2016), with batch norm folded in, and a small head."""

import functools

import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array, lax

from lstn_jax.models.layers import INFERENCE, Conv, ConvNorm, Density, Mode, add_coarse, standardise


class Resnet18(nn.Module):
    """The stem and the first stage are its `encoder`, and never train."""

    @nn.compact
    def __call__(self, frames: Array, mode: Mode = INFERENCE) -> Array:
        fine, coarse = Trunk(name="trunk")(Encoder(name="encoder")(standardise(frames, mode.dtype)))
        fine = ConvNorm(96, size=1, name="fine")(fine, mode)
        x = nn.relu(add_coarse(fine, ConvNorm(96, size=1, name="coarse")(coarse, mode)))
        return Density(name="density")(nn.relu(ConvNorm(64, name="head")(x, mode)))


class Encoder(nn.Module):
    @nn.compact
    def __call__(self, x: Array) -> Array:
        x = nn.relu(nn.Conv(64, (7, 7), 2, padding=3, dtype=x.dtype, name="stem")(x))
        x = functools.reduce(jnp.maximum, _every_other_window(x))
        return Block(64, name="layer1.1")(Block(64, name="layer1.0")(x))


class Trunk(nn.Module):
    @nn.compact
    def __call__(self, x: Array) -> tuple[Array, Array]:
        fine = Block(128, name="layer2.1")(Block(128, name="layer2.0")(x))
        return fine, Block(256, name="layer3.1")(Block(256, name="layer3.0")(fine))


class Block(nn.Module):
    """One that widens also halves the map."""

    features: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        if x.shape[-1] == self.features:
            y = Conv(self.features, name="conv1")(x)
        else:  # As a matrix product: on a CPU, the gradient of XLA's strided convolution is slow.
            windows = _every_other_window(x)
            y = Conv(self.features, size=1, name="conv1")(jnp.concatenate(windows, axis=-1))
            x = Conv(self.features, size=1, name="shortcut")(windows[4])
        return nn.relu(x + Conv(self.features, name="conv2")(nn.relu(y)))


def _every_other_window(x: Array) -> list[Array]:
    """The nine places of a 3x3 window at stride 2, padded as PyTorch does."""
    batch, height, width, channels = x.shape
    x = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    return [
        lax.slice(x, (0, y, z, 0), (batch, y + height, z + width, channels), (1, 2, 2, 1))
        for y, z in np.ndindex(3, 3)
    ]
