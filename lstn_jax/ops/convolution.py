"""The convolution that the networks spend their time in.

Accelerators get XLA's own. On a CPU, Winograd's method (Lavin and Gray, 2016) does a quarter of a
3x3's multiplications and a sixth of a 5x5's, all as matrix products, and avoids XLA's slow kernel
gradient.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.polynomial import polynomial

TILE = 4  # Outputs along the side of a tile.
POINTS = (0, 1, -1, 2, -2, 1 / 2, -1 / 2)  # Small, or rounding errors grow. Enough for a 5x5.


class _Transforms(NamedTuple):
    """Matrices that act on a flattened square."""

    input: np.ndarray
    kernel: np.ndarray
    output: np.ndarray


@functools.cache
def _transforms(size: int) -> _Transforms:
    """Toom and Cook's: evaluate at the points and at infinity, multiply, and interpolate."""
    points = np.array(POINTS[: TILE + size - 2], float)
    others = [polynomial.polyfromroots(points[points != point]) for point in points]
    scales = [*map(polynomial.polyval, points, others), 1]

    def powers(count: int) -> np.ndarray:
        return np.vstack([polynomial.polyvander(points, count - 1), np.eye(count)[-1]])

    on_one_axis = (
        np.vstack([np.pad(others, ((0, 0), (0, 1))), polynomial.polyfromroots(points)]),
        powers(size) / np.c_[scales],
        powers(TILE).T,
    )
    return _Transforms._make(np.kron(one, one).astype(np.float32) for one in on_one_axis)


def convolve(inputs: Array, kernel: Array, *, dilation: int = 1) -> Array:
    """[B, H, W, C] and [K, K, C, O] -> [B, H, W, O], padded with zeros. K is 3 or 5."""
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


def _input_spectrum(inputs: Array, size: int) -> Array:
    """[B, H, W, C] -> [positions, tiles, C]"""
    batch, height, width, channels = inputs.shape
    reach = (size // 2, size // 2)
    padded = jnp.pad(inputs, ((0, 0), reach, reach, (0, 0)))
    positions = [
        lax.slice(
            padded,
            (0, row, column, 0),
            (batch, row + height - TILE + 1, column + width - TILE + 1, channels),
            (1, TILE, TILE, 1),
        )
        for row, column in np.ndindex(TILE + size - 1, TILE + size - 1)
    ]
    stacked = jnp.stack(positions).reshape(len(positions), -1, channels)
    return _apply(_transforms(size).input, stacked)


@jax.jit  # Layers of one shape are then traced once.
def _forward(inputs: Array, kernel: Array) -> Array:
    batch, height, width, channels = inputs.shape
    if channels <= 32 and len(kernel) == 3:  # So thin that only the kernel's gradient gains.
        return _direct(inputs, kernel, 1)
    transforms = _transforms(len(kernel))
    weights = _apply(transforms.kernel, kernel.reshape(-1, *kernel.shape[2:]))
    tiles = _apply(transforms.output, _input_spectrum(inputs, len(kernel)) @ weights)
    tiles = tiles.reshape(TILE, TILE, batch, height // TILE, width // TILE, -1)
    return tiles.transpose(2, 3, 0, 4, 1, 5).reshape(batch, height, width, -1)


@jax.jit
def _backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    inputs, kernel = saved
    batch, height, width, features = gradient.shape
    transforms = _transforms(len(kernel))
    tiles = gradient.reshape(batch, height // TILE, TILE, width // TILE, TILE, features)
    tiles = tiles.transpose(2, 4, 0, 1, 3, 5).reshape(TILE * TILE, -1, features)
    products = jnp.einsum(
        "ptc,pto->pco", _input_spectrum(inputs, len(kernel)), _apply(transforms.output.T, tiles)
    )
    return (
        _forward(gradient, kernel[::-1, ::-1].swapaxes(2, 3)),
        _apply(transforms.kernel.T, products).reshape(kernel.shape),
    )


# Automatic differentiation would turn each of those slices into a whole padded image.
_winograd = jax.custom_vjp(_forward)
_winograd.defvjp(lambda inputs, kernel: (_forward(inputs, kernel), (inputs, kernel)), _backward)
