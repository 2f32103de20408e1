"""What DINOv2 sees in each training frame, for a small network to imitate (Romero et al., 2015).

Head points alone teach it to look for dark blobs. These also tell a body from a bush.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

import filelock
import numpy as np
from tqdm import tqdm

from lstn_jax.files import remove_drafts, written_whole
from lstn_jax.ops.preprocessing import resize

TILES_HW, TILE = (2, 3), 256
TILES_FOR_AXES = 400


def cached_hints(
    frames: Iterable[np.ndarray],
    encode: Callable[[np.ndarray], np.ndarray],
    channels: int,
    path: Path,
) -> np.ndarray:
    """Float16 [frames, h, w, channels], each over the whole of its frame. `path` keeps them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(path.with_suffix(".lock")):
        if not path.exists():
            remove_drafts(path)
            progress = tqdm(frames, "Encoding frames", unit="frame", mininterval=1)
            features = np.stack([np.asarray(encode(_tiles(f)), np.float16) for f in progress])
            with written_whole(path) as draft, draft.open("wb") as file:
                np.save(file, _main_components(features, channels))
    return np.load(path, mmap_mode="r")


def _tiles(frame: np.ndarray) -> np.ndarray:
    rows, columns = TILES_HW
    tiles = resize(frame, (rows * TILE, columns * TILE)).reshape(rows, TILE, columns, TILE, 3)
    return tiles.swapaxes(1, 2).reshape(-1, TILE, TILE, 3)


def _main_components(features: np.ndarray, channels: int) -> np.ndarray:
    """[frames, tiles, n, n, C] -> the tiles side by side, on their principal axes."""
    _, _, side, _, width = features.shape
    tiles = features.reshape(-1, side, side, width)
    sample = tiles[np.random.default_rng(0).permutation(len(tiles))[:TILES_FOR_AXES]]
    mean = sample.mean(axis=0, dtype=np.float32)  # For each place: the student cannot know that.
    centred = (sample - mean).reshape(-1, width)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    variances, axes = variances[-channels:], axes[:, -channels:]
    axes = axes / (variances * variances.mean()) ** 0.25  # Half way to equal variances.
    reduced = np.stack([((frame - mean) @ axes).astype(np.float16) for frame in features])
    apart = reduced.reshape(-1, *TILES_HW, side, side, channels).swapaxes(2, 3)
    return apart.reshape(-1, TILES_HW[0] * side, TILES_HW[1] * side, channels)
