"""The single-frame network with its preprocessing inside, as one JAX function."""

from collections.abc import Callable

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
from jax import Array

from lstn_jax.errors import InputError
from lstn_jax.models.saved import Model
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
    height, width = working_size(size_hw, model.working_hw)

    def network(frames: Array) -> tuple[Array, Array]:
        if (height, width) != size_hw:
            columns = _resize_rows(frames, height).swapaxes(1, 2)
            frames = jnp.floor(_resize_rows(columns, width).swapaxes(1, 2) + 0.5)
        with jax.default_matmul_precision("float32"):
            density = jnp.asarray(model.module.apply(model.variables, frames))
        density *= counted_cells(model.roi, (density.shape[1], density.shape[2]))
        return density.sum(axis=(1, 2)), density

    return network


@jax.jit  # So that it is one step, with a name that the ONNX writer knows.
def take_rows(frames: Array, rows: Array) -> Array:
    return frames[:, rows]


def _resize_rows(frames: Array, height: int) -> Array:
    # Resizing is linear, so its weights are what the real one makes of the identity.
    source = frames.shape[1]
    matrix = resize(np.eye(source, dtype=np.float32), (height, source))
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
