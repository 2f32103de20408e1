"""The layers that the regressors share."""

from typing import Any

import jax.numpy as jnp
from flax import linen as nn
from flax import struct
from jax import Array, lax

from lstn_jax.ops.convolution import convolve

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)


@struct.dataclass
class Mode:
    """How a regressor runs. The default is inference.

    Attributes:
        real: [B], 1 for an example and 0 for padding. If given, batch norm takes its statistics
            from the real examples and updates its running averages.
        axis_name: The device axis that those statistics span.
        fixed_layers: How many of the first convolutions stay outside the backward pass.
        dtype: That of the arithmetic. Weights and density maps are always float32.
    """

    real: Array | None = None
    axis_name: str | None = struct.field(pytree_node=False, default=None)
    fixed_layers: int = struct.field(pytree_node=False, default=0)
    dtype: Any = struct.field(pytree_node=False, default=jnp.float32)


INFERENCE = Mode()


def standardise(frames: Array, dtype: Any) -> Array:
    """RGB from 0 to 255, to the range that ImageNet weights expect."""
    return ((frames - jnp.array(IMAGENET_MEAN)) / jnp.array(IMAGENET_STD)).astype(dtype)


def space_to_depth(x: Array, size: int) -> Array:
    """[B, H, W, C] -> [B, H / size, W / size, size * size * C], rounding up."""
    x = jnp.pad(x, ((0, 0), (0, -x.shape[1] % size), (0, -x.shape[2] % size), (0, 0)))
    batch, height, width, channels = x.shape
    patches = x.reshape(batch, height // size, size, width // size, size * channels)
    return patches.swapaxes(2, 3).reshape(batch, height // size, width // size, -1)


def add_coarse(fine: Array, coarse: Array) -> Array:
    """The sum of features at one stride and at twice it."""
    doubled = jnp.repeat(jnp.repeat(coarse, 2, axis=1), 2, axis=2)
    return fine + lax.slice(doubled, (0, 0, 0, 0), fine.shape)


class Conv(nn.Module):
    """A 1x1 or 3x3 convolution of stride 1, with the weights of `nn.Conv`."""

    features: int
    size: int = 3
    dilation: int = 1
    use_bias: bool = True

    @nn.compact
    def __call__(self, x: Array) -> Array:
        shape = (self.size, self.size, x.shape[-1], self.features)
        kernel = self.param("kernel", nn.initializers.he_normal(), shape).astype(x.dtype)
        if self.size == 1:
            x = (x.reshape(-1, x.shape[-1]) @ kernel[0, 0]).reshape(*x.shape[:-1], -1)
        else:
            x = convolve(x, kernel, dilation=self.dilation)
        if self.use_bias:
            x += self.param("bias", nn.initializers.zeros, (self.features,)).astype(x.dtype)
        return x


class BatchNorm(nn.Module):
    """Batch norm over the real examples of all devices.

    Flax's own averages the devices' means, which is biased when a batch is padded to fill them.
    """

    momentum: float = 0.97

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        shape = x.shape[-1:]
        running_mean = self.variable("batch_stats", "mean", jnp.zeros, shape)
        running_var = self.variable("batch_stats", "var", jnp.ones, shape)
        mean, var = running_mean.value, running_var.value
        if mode.real is not None:
            cells = x.reshape(len(x), -1, *shape).astype(jnp.float32)
            real = mode.real[:, None]  # Not by a matrix product, which a TPU rounds to bfloat16.
            sums = (real * cells.mean(1)).sum(0), (real * (cells**2).mean(1)).sum(0), real.sum()
            total, squares, examples = lax.psum(sums, mode.axis_name) if mode.axis_name else sums
            mean = total / examples
            var = jnp.maximum(squares / examples - jnp.square(mean), 0)
            running_mean.value += (1 - self.momentum) * (mean - running_mean.value)
            running_var.value += (1 - self.momentum) * (var - running_var.value)
        gain = self.param("scale", nn.initializers.ones, shape) * lax.rsqrt(var + 1e-5)
        offset = self.param("bias", nn.initializers.zeros, shape) - mean * gain
        return (x * gain + offset).astype(x.dtype)


class ConvNorm(nn.Module):
    features: int
    size: int = 3

    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        x = Conv(self.features, self.size, use_bias=False, name="conv")(x)
        return BatchNorm(name="norm")(x, mode)


class Density(nn.Module):
    """Features [B, h, w, C] -> people in each cell [B, h, w]: never negative, and few at first."""

    first_bias: float = -5.0
    first_spread: float = 0.02

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", nn.initializers.normal(self.first_spread), x.shape[-1:])
        bias = self.param("bias", nn.initializers.constant(self.first_bias), ())
        return nn.softplus(x.astype(jnp.float32) @ kernel + bias)
