"""ConvLSTM (Xiong, Shi and Yeung, 2017), one of the paper's baselines."""

import jax.numpy as jnp
from flax import linen as nn
from jax import Array, lax

from lstn_jax.models.layers import INFERENCE, Density, Mode, space_to_depth, standardise
from lstn_jax.ops.convolution import convolve
from lstn_jax.ops.preprocessing import STRIDE

KERNEL_SIZE = 5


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
        x = x.swapaxes(0, 1)
        directions = ("forward", "backward") if self.bidirectional else ("forward",)
        for layer, width in enumerate(self.widths, start=1):
            passes = [Recurrent(width, to == "backward", name=f"{to}{layer}") for to in directions]
            x = jnp.concatenate([one(x) for one in passes], axis=-1)
        # Its cells are large, and its features at most 1: they would saturate to reach a count.
        density = Density(first_bias=-2.5, first_spread=0.3, name="density")
        pixels = density(x).swapaxes(0, 1).reshape(*frames.shape[:3], 1)
        return space_to_depth(pixels, STRIDE).mean(axis=3)


class Recurrent(nn.Module):
    """[T, B, H, W, C] -> [T, B, H, W, width]: `nn.ConvLSTMCell` over time, by `convolve`."""

    width: int
    reverse: bool

    @nn.compact
    def __call__(self, sequence: Array) -> Array:
        from_input = GateWeights(name="ih")(sequence.shape[-1], self.width)
        from_state = GateWeights(name="hh")(self.width, self.width)
        kernel = jnp.concatenate([from_input[0], from_state[0]], axis=2).astype(sequence.dtype)
        bias = (from_input[1] + from_state[1]).astype(sequence.dtype)

        def step(state: tuple[Array, Array], x: Array) -> tuple[tuple[Array, Array], Array]:
            memory, output = state
            gates = convolve(jnp.concatenate([x, output], axis=-1), kernel) + bias
            admit, new, keep, show = jnp.split(gates, 4, axis=-1)
            memory = nn.sigmoid(keep + 1) * memory + nn.sigmoid(admit) * jnp.tanh(new)
            output = nn.sigmoid(show) * jnp.tanh(memory)
            return (memory, output), output

        empty = jnp.zeros_like(sequence, shape=(*sequence.shape[1:-1], self.width))
        return lax.scan(step, (empty, empty), sequence, reverse=self.reverse)[1]


class GateWeights(nn.Module):
    @nn.compact
    def __call__(self, channels: int, width: int) -> tuple[Array, Array]:
        shape = (KERNEL_SIZE, KERNEL_SIZE, channels, 4 * width)
        kernel = self.param("kernel", nn.initializers.lecun_normal(), shape)
        return kernel, self.param("bias", nn.initializers.zeros, shape[-1:])
