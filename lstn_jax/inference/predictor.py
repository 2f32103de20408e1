"""The single-frame network, compiled. Scoring and counting both go through it."""

import functools

import jax
import numpy as np

from lstn_jax.models.lstn import Lstn, Variables
from lstn_jax.models.saved import Model

# XLA leaves cores idle within one frame. A second frame fills them, for twice the memory.
CALLS_AT_ONCE = 2


@functools.partial(jax.jit, static_argnums=0)
def _densities(module: Lstn, variables: Variables, frames: jax.Array) -> jax.Array:
    # Float32 on an accelerator too, so that a count does not depend on where it is made.
    with jax.default_matmul_precision("float32"):
        return module.apply(variables, frames)  # type: ignore[return-value]


class Predictor:
    """Holds no state but the weights, so threads can share it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._variables = jax.device_put(model.variables)

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """Uint8 RGB at the working size [B, H, W, 3] -> float32 [B, H / 8, W / 8], with no ROI."""
        return np.asarray(_densities(self.model.module, self._variables, frames))
