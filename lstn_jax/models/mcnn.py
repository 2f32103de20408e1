"""MCNN (Zhang et al., 2016), one of the paper's baselines."""

import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from lstn_jax.models.layers import INFERENCE, Density, Mode, space_to_depth, standardise
from lstn_jax.models.vgg16 import max_pool

# Each layer's kernel size and width.
COLUMNS = {
    "large": ((9, 16), (7, 32), (7, 16), (7, 8)),
    "medium": ((7, 20), (5, 40), (5, 20), (5, 10)),
    "small": ((5, 24), (3, 48), (3, 24), (3, 12)),
}
POOL_AFTER = (1, 2)
LUMA = (0.299, 0.587, 0.114)


class Mcnn(nn.Module):
    """Three columns on a grey frame, for heads of three sizes, joined by a 1x1.

    The original ends in a ReLU, which can die in every cell. Ours ends in a softplus.
    """

    @nn.compact
    def __call__(self, frames: Array, mode: Mode = INFERENCE) -> Array:
        grey = (standardise(frames, mode.dtype) * jnp.array(LUMA, mode.dtype)).sum(3, keepdims=True)
        joined = jnp.concatenate(
            [Column(layers, name=name)(grey) for name, layers in COLUMNS.items()], axis=3
        )
        # At stride 4. A quarter, so that it starts with as few people as the other regressors.
        quarters = Density(name="density")(joined) / 4
        return space_to_depth(quarters[..., None], 2).sum(axis=3)


class Column(nn.Module):
    """By XLA's own convolution.

    Folding each kernel into `convolve` saves a fifth of a step on a CPU, but compiles seven
    times as long.
    """

    layers: tuple[tuple[int, int], ...]

    @nn.compact
    def __call__(self, x: Array) -> Array:
        for layer, (size, width) in enumerate(self.layers, start=1):
            x = nn.Conv(
                width,
                (size, size),
                dtype=x.dtype,
                kernel_init=nn.initializers.he_normal(),
                name=f"conv{layer}",
            )(x)
            x = nn.relu(max_pool(x) if layer in POOL_AFTER else x)
        return x
