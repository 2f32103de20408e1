"""The paper's H x W blocks of a map."""

from typing import Any

import numpy as np
from jax import Array

from lstn_jax.ops.preprocessing import Size


def split_blocks(maps: Array, grid_hw: Size) -> Array:
    """[B, h, w] -> [B, H, W, h / H, w / W]"""
    (batch, height, width), (rows, columns) = maps.shape, grid_hw
    if height % rows or width % columns:
        raise ValueError(f"A map of {height}x{width} does not divide into {rows}x{columns} blocks.")
    return maps.reshape(batch, rows, height // rows, columns, width // columns).swapaxes(2, 3)


def join_blocks(blocks: Array) -> Array:
    """[B, H, W, h / H, w / W] -> [B, h, w]"""
    batch, rows, columns, height, width = blocks.shape
    return blocks.swapaxes(2, 3).reshape(batch, rows * height, columns * width)


def rebin(maps: Any, grid_hw: Size) -> Any:
    """NumPy or JAX [..., h, w]. A cell is shared by area among the new ones, so the sum stays."""
    for cells in grid_hw[::-1]:
        edges = np.linspace(0, maps.shape[-1], cells + 1)
        shares = np.diff((edges - np.arange(maps.shape[-1])[:, None]).clip(0, 1), axis=1)
        maps = (maps @ shares.astype(maps.dtype)).swapaxes(-2, -1)
    return maps
