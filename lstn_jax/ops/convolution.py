"""The 3x3 convolution that the networks spend their time in.

Accelerators get XLA's own. On a CPU, Winograd's F(4x4, 3x3) (Lavin and Gray, 2016) does a quarter
of the multiplications, all as matrix products, and avoids XLA's slow kernel gradient.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

TILE = 4  # Outputs along the side of a tile, which reads TILE + 2 inputs.


def _on_both_axes(transform: list[list[float]]) -> np.ndarray:
    return np.kron(transform, transform).astype(np.float32)


_INPUT = _on_both_axes(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL = _on_both_axes(
    [
        [1 / 4, 0, 0],
        [-1 / 6, -1 / 6, -1 / 6],
        [-1 / 6, 1 / 6, -1 / 6],
        [1 / 24, 1 / 12, 1 / 6],
        [1 / 24, -1 / 12, 1 / 6],
        [0, 0, 1],
    ]
)
_OUTPUT = _on_both_axes(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
)


def convolve3x3(inputs: Array, kernel: Array, *, dilation: int = 1) -> Array:
    """[B, H, W, C] and [3, 3, C, O] -> [B, H, W, O], padded with zeros."""
    # With few input channels the transforms cost more than they save.
    if inputs.shape[-1] < 16 or inputs.dtype != jnp.float32:
        return _direct(inputs, kernel, dilation)
    return lax.platform_dependent(
        inputs,
        kernel,
        cpu=lambda x, k: _dilated_winograd(x, k, dilation),
        default=lambda x, k: _direct(x, k, dilation),
    )


def _direct(inputs: Array, kernel: Array, dilation: int) -> Array:
    return lax.conv_general_dilated(
        inputs,
        kernel,
        (1, 1),
        "SAME",
        rhs_dilation=(dilation, dilation),
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
    )


def _dilated_winograd(inputs: Array, kernel: Array, dilation: int) -> Array:
    """A dilated convolution is a plain one on each of the interleaved sub-images."""
    batch, height, width, channels = inputs.shape
    whole = TILE * dilation
    padded = jnp.pad(inputs, ((0, 0), (0, -height % whole), (0, -width % whole), (0, 0)))
    rows, columns = padded.shape[1] // dilation, padded.shape[2] // dilation
    apart = padded.reshape(batch, rows, dilation, columns, dilation, channels)
    apart = apart.transpose(0, 2, 4, 1, 3, 5).reshape(-1, rows, columns, channels)
    outputs = _winograd(apart, kernel).reshape(batch, dilation, dilation, rows, columns, -1)
    outputs = outputs.transpose(0, 3, 1, 4, 2, 5).reshape(*padded.shape[:3], -1)
    return lax.slice(outputs, (0, 0, 0, 0), (batch, height, width, kernel.shape[-1]))


def _apply(transform: np.ndarray, tiles: Array) -> Array:
    """Mixes the leading axis, which runs over the positions in a tile."""
    return (transform @ tiles.reshape(len(tiles), -1)).reshape(-1, *tiles.shape[1:])


def _input_spectrum(inputs: Array) -> Array:
    """[B, H, W, C] -> [36, tiles, C]"""
    batch, height, width, channels = inputs.shape
    padded = jnp.pad(inputs, ((0, 0), (1, 1), (1, 1), (0, 0)))
    positions = [
        lax.slice(
            padded,
            (0, row, column, 0),
            (batch, row + height - TILE + 1, column + width - TILE + 1, channels),
            (1, TILE, TILE, 1),
        )
        for row, column in np.ndindex(TILE + 2, TILE + 2)
    ]
    return _apply(_INPUT, jnp.stack(positions).reshape(len(positions), -1, channels))


@jax.jit  # Layers of one shape are then traced once.
def _forward(inputs: Array, kernel: Array) -> Array:
    batch, height, width, _ = inputs.shape
    products = _input_spectrum(inputs) @ _apply(_KERNEL, kernel.reshape(9, *kernel.shape[2:]))
    tiles = _apply(_OUTPUT, products).reshape(TILE, TILE, batch, height // TILE, width // TILE, -1)
    return tiles.transpose(2, 3, 0, 4, 1, 5).reshape(batch, height, width, -1)


@jax.jit
def _backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    inputs, kernel = saved
    batch, height, width, features = gradient.shape
    tiles = gradient.reshape(batch, height // TILE, TILE, width // TILE, TILE, features)
    tiles = tiles.transpose(2, 4, 0, 1, 3, 5).reshape(TILE * TILE, -1, features)
    products = jnp.einsum("ptc,pto->pco", _input_spectrum(inputs), _apply(_OUTPUT.T, tiles))
    return (
        _forward(gradient, kernel[::-1, ::-1].swapaxes(2, 3)),
        _apply(_KERNEL.T, products).reshape(kernel.shape),
    )


# Automatic differentiation would turn each of the 36 slices into a whole padded image.
_winograd = jax.custom_vjp(_forward)
_winograd.defvjp(lambda inputs, kernel: (_forward(inputs, kernel), (inputs, kernel)), _backward)
