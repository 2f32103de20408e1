"""A small head on the first nine layers of DINOv2-small (Oquab et al., 2023).

The publisher's weights stay fixed. Training adds a change of low rank to each matrix (Hu et al.,
2021), which is small enough to ship.
"""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array, lax

from lstn_jax.models.layers import (
    INFERENCE,
    ConvNorm,
    Density,
    Mode,
    space_to_depth,
    standardise,
)
from lstn_jax.ops.preprocessing import STRIDE

WIDTH, HEADS = 384, 6
READ_LAYERS = (6, 9)
PATCH = 2 * STRIDE  # The publisher's are 14 pixels wide; `pretrained` stretches them.
# Its features shift with the size of the picture, so it always sees the size that it trained on.
TILE, LEAST_OVERLAP = 256, 32
TOKENS = TILE // PATCH
DEPTH, RANK = READ_LAYERS[-1], 16
# Those of a block: inputs and outputs, in widths.
MATRICES = {"attend": (1, 3), "mix": (1, 1), "widen": (1, 4), "narrow": (4, 1)}

Changes = dict[str, Array]  # What to add to a block's matrices, by name.


class Dinov2(nn.Module):
    """It takes frames, or the features that `encode` made of tiles."""

    def setup(self) -> None:
        self.encoder = Encoder()
        self.trunk = Tuning()
        self.head = Head()

    def encode(self, tiles: Array, mode: Mode = INFERENCE) -> Array:
        """[B, 256, 256, 3] -> [B, 16, 16, 768]"""
        # A model of format version 2 has no tuning.
        tuned = self.is_initializing() or self.has_variable("params", "trunk")
        changes = self.trunk() if tuned else [{}] * DEPTH
        changes[: mode.fixed_layers] = lax.stop_gradient(changes[: mode.fixed_layers])
        return self.encoder(standardise(tiles, mode.dtype), changes)

    def __call__(self, frames: Array, mode: Mode = INFERENCE) -> Array:
        batch, height, width, channels = frames.shape
        if channels != 3:
            return self.head(frames.astype(mode.dtype), mode)
        (tops, down), (lefts, across) = _tiling(height), _tiling(width)
        frames = jnp.pad(
            frames, ((0, 0), (0, max(0, TILE - height)), (0, max(0, TILE - width)), (0, 0))
        )
        tiles = [
            _part(_part(frames, y, TILE, axis=1), x, TILE, axis=2) for y in tops for x in lefts
        ]
        if mode.real is not None:
            mode = mode.replace(real=jnp.tile(mode.real, len(tiles)))  # type: ignore[attr-defined]
        maps = self.head(self.encode(jnp.concatenate(tiles), mode), mode)
        maps = maps.reshape(len(tops), len(lefts), batch, *maps.shape[1:]).transpose(2, 0, 3, 1, 4)
        maps = maps.reshape(batch, down.shape[1], across.shape[1])
        return ((maps @ across.T).swapaxes(1, 2) @ down.T).swapaxes(1, 2)


def _part(x: Array, start: int, length: int, *, axis: int) -> Array:
    """Plain indexing would be a gather in an export, whose batch has no fixed size."""
    return lax.slice_in_dim(x, int(start), int(start) + length, axis=axis)


def _tiling(pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """Where tiles start along one axis, and the matrix that blends their cells into the map's."""
    cells, side = pixels // STRIDE, TILE // STRIDE
    count = max(1, math.ceil((pixels - LEAST_OVERLAP) / (TILE - LEAST_OVERLAP)))
    starts = np.linspace(0, max(0, cells - side), count).round().astype(int)
    # A cell near a tile's edge sees only part of a person, and weighs little.
    trust = np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5
    blend = np.hstack([np.eye(cells, side, -start) * trust**2 for start in starts])
    return starts * STRIDE, (blend / blend.sum(axis=1, keepdims=True)).astype(np.float32)


class Head(nn.Module):
    @nn.compact
    def __call__(self, x: Array, mode: Mode) -> Array:
        for layer, (features, size) in enumerate([(128, 1), (96, 3), (96, 3), (128, 1)], start=1):
            x = nn.relu(ConvNorm(features, size, name=f"layer{layer}")(x, mode))
        cells = x.reshape(-1, TOKENS, TOKENS, 2, 2, 32).swapaxes(2, 3)
        return Density(name="density")(cells.reshape(-1, 2 * TOKENS, 2 * TOKENS, 32))


class Tuning(nn.Module):
    """The changes to each block, which are nothing at first."""

    @nn.compact
    def __call__(self) -> list[Changes]:
        def change(name: str, inputs: int, outputs: int) -> Array:
            down = self.param(f"{name}_down", nn.initializers.lecun_normal(), (inputs, RANK))
            return down @ self.param(f"{name}_up", nn.initializers.zeros, (RANK, outputs))

        return [
            {name: change(f"{name}{n}", i * WIDTH, o * WIDTH) for name, (i, o) in MATRICES.items()}
            for n in range(1, DEPTH + 1)
        ]


class Encoder(nn.Module):
    @nn.compact
    def __call__(self, tiles: Array, changes: list[Changes]) -> Array:
        batch, zeros = tiles.shape[0], nn.initializers.zeros
        patches = space_to_depth(tiles, PATCH).reshape(batch, TOKENS**2, -1)
        x = nn.Dense(WIDTH, dtype=tiles.dtype, name="patches")(patches)
        positions = self.param("positions", zeros, (TOKENS**2, WIDTH))
        summary = self.param("summary", zeros, (WIDTH,))  # The class token, which goes last.
        x = jnp.pad(x, ((0, 0), (0, 1), (0, 0))) + jnp.vstack([positions, summary]).astype(x.dtype)
        read = []
        for layer, own in enumerate(changes, start=1):
            x = Block(name=f"block{layer}")(x, own)
            if layer in READ_LAYERS:
                read.append(
                    nn.standardize(_part(x, 0, TOKENS**2, axis=1).astype(jnp.float32)).astype(
                        x.dtype
                    )
                )
        return jnp.concatenate(read, axis=-1).reshape(batch, TOKENS, TOKENS, -1)


class Block(nn.Module):
    @nn.compact
    def __call__(self, x: Array, changes: Changes) -> Array:
        def dense(x: Array, name: str) -> Array:
            def product(x: Array, kernel: Array, *_: Any, **__: Any) -> Array:
                return x @ (kernel + changes[name].astype(x.dtype) if changes else kernel)

            features = MATRICES[name][1] * WIDTH
            return nn.Dense(features, dtype=x.dtype, dot_general=product, name=name)(x)

        batch, tokens, _ = x.shape
        x = x.reshape(-1, WIDTH)  # XLA's plain matrix product is its fastest.
        parts = dense(nn.LayerNorm(dtype=x.dtype, name="norm1")(x), "attend")
        heads = parts.reshape(batch, tokens, 3 * HEADS, -1).swapaxes(1, 2)
        query, key, value = (_part(heads, n * HEADS, HEADS, axis=1) for n in range(3))
        weights = nn.softmax(query @ key.swapaxes(2, 3) / math.sqrt(WIDTH // HEADS))
        x += dense((weights @ value).swapaxes(1, 2).reshape(-1, WIDTH), "mix")
        hidden = dense(nn.LayerNorm(dtype=x.dtype, name="norm2")(x), "widen")
        x += dense(nn.gelu(hidden, approximate=False), "narrow")
        return x.reshape(batch, tokens, WIDTH)
