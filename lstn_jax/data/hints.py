"""What DINOv2 sees in each training frame, for a small network to imitate (Romero et al., 2015).

Head points alone teach it to look for dark blobs. These also tell a body from a bush.
"""

from collections.abc import Callable
from pathlib import Path

import filelock
import numpy as np
from tqdm import tqdm

from lstn_jax.files import remove_drafts, written_whole
from lstn_jax.models.dinov2 import TILE
from lstn_jax.ops.preprocessing import resize

ROWS, COLUMNS = 2, 3
TILES = ROWS * COLUMNS
TILES_FOR_AXES = 400

Encode = Callable[[np.ndarray], np.ndarray]


def cached_hints(
    frame_at: Callable[[int], np.ndarray], frames: int, encode: Encode, channels: int, path: Path
) -> np.ndarray:
    """Float16 [frames, h, w, channels], each over the whole of its frame. `path` keeps them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(path.with_suffix(".lock")):
        if not path.exists():
            remove_drafts(path)
            with written_whole(path) as draft:
                _write(frame_at, frames, encode, channels, draft)
    return np.load(path, mmap_mode="r")


def _write(
    frame_at: Callable[[int], np.ndarray], frames: int, encode: Encode, channels: int, path: Path
) -> None:
    """A frame at a time: its raw features take 2 MB."""

    def features(tiles: np.ndarray) -> np.ndarray:
        return np.asarray(encode(tiles), np.float16)

    chosen = np.random.default_rng(0).permutation(frames * TILES)[:TILES_FOR_AXES]
    sample = np.vstack([features(_tiles(frame_at(n // TILES))[[n % TILES]]) for n in chosen])
    mean, axes = _main_axes(sample, channels)
    side = sample.shape[1]
    shape = frames, ROWS * side, COLUMNS * side, channels
    with path.open("wb") as file:
        header = {"descr": "<f2", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for item in tqdm(range(frames), "Encoding frames", unit="frame", mininterval=1):
            tiles = ((features(_tiles(frame_at(item))) - mean) @ axes).astype("<f2")
            file.write(tiles.reshape(ROWS, COLUMNS, side, -1).swapaxes(1, 2).tobytes())


def _tiles(frame: np.ndarray) -> np.ndarray:
    tiles = resize(frame, (ROWS * TILE, COLUMNS * TILE)).reshape(ROWS, TILE, COLUMNS, TILE, 3)
    return tiles.swapaxes(1, 2).reshape(-1, TILE, TILE, 3)


def _main_axes(tiles: np.ndarray, channels: int) -> tuple[np.ndarray, np.ndarray]:
    """Of features [tiles, n, n, C]: their mean [n, n, C] and principal axes [C, channels]."""
    mean = tiles.mean(axis=0, dtype=np.float32)  # For each place: the student cannot know that.
    centred = (tiles - mean).reshape(-1, tiles.shape[-1])
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    variances, axes = variances[-channels:], axes[:, -channels:]
    return mean, axes / (variances * variances.mean()) ** 0.25  # Half way to equal variances.
