"""The single-frame network with its preprocessing inside, as one JAX function."""

from collections.abc import Callable

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from lstn_jax.errors import InputError
from lstn_jax.models.saved import Model
from lstn_jax.ops.blocks import rebin
from lstn_jax.ops.detail import finer_share, finer_size
from lstn_jax.ops.preprocessing import Size, resize, same_shape, working_size
from lstn_jax.ops.region import counted_cells

Network = Callable[[Array], tuple[Array, Array]]


def frames_of(size_hw: Size) -> jax.ShapeDtypeStruct:
    """The input: any number of uint8 RGB frames of one size."""
    return jax.ShapeDtypeStruct((*jax.export.symbolic_shape("batch"), *size_hw, 3), np.uint8)


def standalone_network(model: Model, size_hw: Size) -> Network:
    """Frames -> count [B] and density [B, h, w]."""
    if model.roi is not None and not same_shape(model.roi.shape, size_hw):
        raise InputError(
            f"--size is {size_hw[1]}x{size_hw[0]}, but the model's region of interest is for "
            f"{model.roi.shape[1]}x{model.roi.shape[0]}. Give a size of that shape."
        )
    if model.module.window > 1:
        raise InputError(
            f"A {model.module.regressor_name} model needs several frames at once, and an export "
            "takes them one by one. Export a model of another preset."
        )

    def look(frames: Array, nominal_hw: Size) -> tuple[Array, Array]:
        height, width = working_size(size_hw, nominal_hw)
        if (height, width) != size_hw:
            frames = _resize(frames, (height, width))
        with jax.default_matmul_precision("float32"):
            return frames, jnp.asarray(model.module.apply(model.variables, frames))

    def refined(frames: Array, density: Array, share: Array) -> Array:
        _, finer = look(frames, finer_size(model.working_hw))
        return density + share[:, None, None] * (rebin(finer, _map_size(density)) - density)

    def network(frames: Array) -> tuple[Array, Array]:
        working, density = look(frames, model.working_hw)
        if model.finer_for_crowds:
            share = finer_share(working, density)
            density = lax.cond(share.max() > 0, refined, lambda *_: density, frames, density, share)
        density *= counted_cells(model.roi, _map_size(density))
        return density.sum(axis=(1, 2)), density

    return network


def _map_size(density: Array) -> Size:
    return density.shape[1], density.shape[2]


@jax.jit  # So that it is one step, with a name that the ONNX writer knows.
def take_rows(frames: Array, rows: Array) -> Array:
    return frames[:, rows]


def _resize(frames: Array, size_hw: Size) -> Array:
    """`resize`, down to how OpenCV rounds a tie, which a count can feel."""
    height, width = size_hw
    resized = _resize_rows(_resize_rows(frames, height).swapaxes(1, 2), width).swapaxes(1, 2)
    shrinks = height <= frames.shape[1] and width <= frames.shape[2]
    to_even = shrinks and frames.shape[1:3] != (2 * height, 2 * width)
    return jnp.round(resized) if to_even else jnp.floor(resized + 0.5)


def _resize_rows(frames: Array, height: int) -> Array:
    # Resizing is linear, so its weights are what the real one makes of the identity.
    source = frames.shape[1]
    matrix = resize(np.eye(source, dtype=np.float32), (height, source))
    if height > source:
        matrix = np.round(matrix * 256) / 256  # It enlarges bytes in fixed point.
    taps = np.count_nonzero(matrix, axis=1).max()
    rows = np.argsort(-matrix, axis=1)[:, :taps].astype(np.int32)
    weights = np.take_along_axis(matrix, rows, axis=1)
    first, *rest = (
        take_rows(frames, rows[:, tap]) * weights[:, tap, None, None] for tap in range(taps)
    )
    return sum(rest, first)


def to_stablehlo(network: Network, size_hw: Size) -> bytes:
    exported = jax.export.export(jax.jit(network), platforms=("cpu", "cuda", "tpu"))
    return bytes(exported(frames_of(size_hw)).serialize())
