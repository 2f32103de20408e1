"""When a frame needs a second, finer look, for a model that chooses its working size.

It goes by the one frame, so a still, a resumed video and an export all give the same count. It is
gradual, so the count does not jump as a crowd thickens.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from lstn_jax.ops.bars import BLACK
from lstn_jax.ops.losses import pool
from lstn_jax.ops.preprocessing import STRIDE, Size, to_working

ENLARGEMENT = 1.6
SQUARE = 4  # Cells.
CROWDING = (1.5, 2.5)  # People in the average person's square.
BARS = (0.3, 0.5)  # The share of the frame of those that were not cut off.


def finer_size(nominal_hw: Size) -> Size:
    height, width = (round(side * ENLARGEMENT / STRIDE) * STRIDE for side in nominal_hw)
    return height, width


def at_most_full_hd(frame: np.ndarray, nominal_hw: Size) -> np.ndarray:
    """Enough for a finer look, and small enough to keep. Few frames pay for resizing."""
    return frame if frame.size <= 1920 * 1080 * 3 else to_working(frame, finer_size(nominal_hw))


@jax.jit
def finer_share(frames: Array, density: Array) -> Array:
    """[B], from 0 to 1: the finer look's part in the result, from the first look."""
    squares = pool(density, SQUARE)
    crowding = (squares * squares).sum(axis=(1, 2)) / (squares.sum(axis=(1, 2)) + 1)
    sampled = lax.slice(frames, (0, 0, 0, 0), frames.shape, (1, STRIDE, STRIDE, 1))
    lit = _ramp(sampled.astype(jnp.float32).max(axis=3), BLACK, 2 * BLACK)
    bars = 1 - lit.max(axis=1).mean(axis=1) * lit.max(axis=2).mean(axis=1)
    return jnp.maximum(_ramp(crowding, *CROWDING), _ramp(bars, *BARS))


def _ramp(x: Array, low: float, high: float) -> Array:
    return jnp.minimum(jnp.maximum((x - low) / (high - low), 0), 1)
