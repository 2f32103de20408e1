"""The whole network of the paper's Figure 1."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from lstn_jax.models.layers import INFERENCE, Mode
from lstn_jax.models.light import Light
from lstn_jax.models.lst import Lst
from lstn_jax.models.vgg16 import Vgg16
from lstn_jax.ops.preprocessing import STRIDE, Size

# Each maps (frames, mode) to a density map at stride 8.
REGRESSORS: dict[str, Callable[[], nn.Module]] = {"vgg16": Vgg16, "light": Light}

Variables = dict[str, Any]  # "params" and "batch_stats", as nested plain dicts.


class Lstn(nn.Module):
    regressor_name: str
    grid_hw: Size

    def setup(self) -> None:
        self.regressor = REGRESSORS[self.regressor_name]()
        self.lst = Lst(self.grid_hw)

    def __call__(self, frames: Array, mode: Mode = INFERENCE) -> Array:
        """RGB from 0 to 255 [B, H, W, 3] -> people in each cell [B, H / 8, W / 8]."""
        return self.regressor(frames, mode)

    def warp(self, density: Array) -> Array:
        """The next frame's density, as LST predicts it from this one's."""
        return self.lst(density)


def initial_variables(module: Lstn, seed: int) -> Variables:
    frames = jnp.zeros((1, module.grid_hw[0] * STRIDE, module.grid_hw[1] * STRIDE, 3), jnp.uint8)

    @jax.jit
    def initialise(key: Array) -> Any:
        return module.init(key, frames, method=lambda lstn, x: lstn.warp(lstn(x)))

    # This generator compiles in a fraction of the default one's time.
    return initialise(jax.random.key(seed, impl="unsafe_rbg"))
