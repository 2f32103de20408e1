"""Crops that go through a fixed encoder once, for its head to train on many times."""

from collections.abc import Callable
from pathlib import Path

import filelock
import grain
import numpy as np
from tqdm import tqdm

from lstn_jax.data.augment import Example
from lstn_jax.files import remove_drafts, written_whole

BATCH = 4
DROPPED_SHARE = 0.1  # Of the channels, each time that a crop is used.


class EncodedCrops:
    """The first `count` of `examples`, with features for frames. `path` keeps the features."""

    def __init__(
        self,
        examples: grain.MapDataset,
        count: int,
        encode: Callable[[np.ndarray], np.ndarray],
        path: Path,
    ) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path.with_suffix(".lock")):
            if not path.exists():
                remove_drafts(path)
                _write(examples, count, encode, path)
        self._rows = np.load(path, mmap_mode="r")

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, item: int) -> Example:
        return Example(*self._rows[item])

    def examples(self, seed: int) -> grain.MapDataset:
        return grain.MapDataset.source(self).seed(seed).shuffle().repeat().random_map(_dropped)


def _dropped(example: Example, rng: np.random.Generator) -> list[Example]:
    kept = rng.random(example.frame.shape[-1:]) >= DROPPED_SHARE
    gains = np.where(kept, np.float32(1 / (1 - DROPPED_SHARE)), np.float32(0))
    return [example._replace(frame=example.frame * gains)]


def _write(
    examples: grain.MapDataset, count: int, encode: Callable[[np.ndarray], np.ndarray], path: Path
) -> None:
    with written_whole(path) as draft, draft.open("wb") as file:
        starts = range(0, count, BATCH)
        for start in tqdm(starts, "Encoding crops", unit_scale=BATCH, unit="crop", mininterval=1):
            batch = [examples[start + offset][0] for offset in range(BATCH)]
            features = np.asarray(encode(np.stack([example.frame for example in batch])))
            pairs = zip(batch[: count - start], features.astype(np.float16), strict=False)
            encoded = [example._replace(frame=frame) for example, frame in pairs]
            row = np.dtype([(name, p.dtype, p.shape) for name, p in encoded[0]._asdict().items()])
            if not start:
                header = {"descr": row.descr, "fortran_order": False, "shape": (count,)}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(np.array(list(map(tuple, encoded)), row).tobytes())
