"""ConvLSTM (Xiong, Shi and Yeung, 2017), one of the paper's baselines."""

from typing import Any

import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from lstn_jax.models.layers import INFERENCE, Density, Mode, space_to_depth, standardise
from lstn_jax.ops.preprocessing import STRIDE


class ConvLstm(nn.Module):
    """Recurrent layers at the frame's own size. Their state starts empty in each window.

    The bidirectional form joins both directions after each layer, and so uses later frames.
    """

    bidirectional: bool = False
    widths: tuple[int, ...] = (128, 64, 64, 64)
    window: int = 10

    @nn.compact
    def __call__(self, frames: Array, mode: Mode = INFERENCE) -> Array:
        x = standardise(frames, mode.dtype).reshape(-1, self.window, *frames.shape[1:])
        directions = (
            {"forward": False, "backward": True} if self.bidirectional else {"forward": False}
        )
        for layer, width in enumerate(self.widths, start=1):
            empty = jnp.zeros((len(x), *x.shape[2:4], width), mode.dtype)
            outputs: list[Any] = []
            for name, reverse in directions.items():
                cell = nn.ConvLSTMCell(width, (5, 5), dtype=mode.dtype, name=f"{name}{layer}")
                # Unrolled: inside a loop, XLA's CPU gradient of a convolution is far slower.
                recurrent = nn.RNN(cell, reverse=reverse, keep_order=True, unroll=self.window)
                outputs.append(recurrent(x, initial_carry=(empty, empty)))
            x = jnp.concatenate(outputs, axis=-1)
        pixels = Density(name="density")(x.reshape(-1, *x.shape[2:]))
        return space_to_depth(pixels[..., None], STRIDE).mean(axis=3)
