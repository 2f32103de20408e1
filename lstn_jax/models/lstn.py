"""The whole network of the paper's Figure 1."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from lstn_jax.models.convlstm import ConvLstm
from lstn_jax.models.csrnet import Csrnet
from lstn_jax.models.dinov2 import Dinov2
from lstn_jax.models.layers import INFERENCE, Mode
from lstn_jax.models.light import Light
from lstn_jax.models.lst import Lst
from lstn_jax.models.mcnn import Mcnn
from lstn_jax.models.resnet18 import Resnet18
from lstn_jax.models.smooth import Smooth
from lstn_jax.models.vgg16 import Vgg16
from lstn_jax.ops.preprocessing import STRIDE, Size

# Each maps (frames, mode) to a density map at stride 8. One with a `window` is temporal: that many
# neighbours in its batch are consecutive frames of one video.
REGRESSORS: dict[str, Callable[..., nn.Module]] = {
    "vgg16": Vgg16,
    "smooth": Smooth,
    "light": Light,
    "pyramid": functools.partial(Light, wide_view=True),
    "resnet18": Resnet18,
    "dinov2": Dinov2,
    "mcnn": Mcnn,
    "csrnet": Csrnet,
    "convlstm": ConvLstm,
    "biconvlstm": functools.partial(ConvLstm, bidirectional=True),
}

Variables = dict[str, Any]  # "params" and "batch_stats", as nested plain dicts.


class Lstn(nn.Module):
    regressor_name: str
    grid_hw: Size

    @property
    def window(self) -> int:
        return getattr(REGRESSORS[self.regressor_name](parent=None), "window", 1)

    def setup(self) -> None:
        self.regressor = REGRESSORS[self.regressor_name]()
        self.lst = Lst(self.grid_hw)

    def __call__(self, frames: Array, mode: Mode = INFERENCE) -> Array:
        """RGB from 0 to 255 [B, H, W, 3] -> people in each cell [B, H / 8, W / 8]."""
        return self.regressor(frames, mode)

    def encode(self, crops: Array) -> Array:
        """What a regressor with a fixed encoder also takes in place of these crops."""
        return self.regressor.encode(crops)

    def warp(self, density: Array) -> Array:
        """The next frame's density, as LST predicts it from this one's."""
        return self.lst(density)


def initial_variables(module: Lstn, seed: int) -> Variables:
    rows, columns = module.grid_hw
    frames = jnp.zeros((module.window, rows * STRIDE, columns * STRIDE, 3), jnp.uint8)

    @jax.jit
    def initialise(key: Array) -> Any:
        return module.init(key, frames, method=lambda lstn, x: lstn.warp(lstn(x)))

    # This generator compiles in a fraction of the default one's time.
    return initialise(jax.random.key(seed, impl="unsafe_rbg"))
