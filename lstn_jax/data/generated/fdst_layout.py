"""Generated crowds on disk as FDST is published, to try its whole path without a copy."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from lstn_jax.data.generated.clip import generate_frames
from lstn_jax.parallel import map_ahead
from lstn_jax.video.images import to_jpeg

_JPEG_QUALITY = 85


def write_fdst(
    folder: Path,
    *,
    videos: int = 100,
    frames: int = 150,
    sizes_hw: Sequence[tuple[int, int]] = ((1080, 1920), (720, 1280)),
) -> int:
    """Writes `train_data/` and `test_data/` in the folder, and returns the number of heads.

    Videos whose ID ends in 3 (train) or 4 (test) have the last of `sizes_hw`, the rest the first.
    """

    def write(video_id: int) -> int:
        split = "train_data" if video_id % 5 in (1, 2, 3) else "test_data"
        frame_hw = sizes_hw[-1] if video_id % 10 in (3, 4) else sizes_hw[0]
        return _write_video(folder / split / str(video_id), video_id, frames, frame_hw)

    return sum(map_ahead(write, range(1, videos + 1), most_threads=8))


def _write_video(folder: Path, seed: int, frames: int, frame_hw: tuple[int, int]) -> int:
    pictures = generate_frames(seed, frames=frames, frame_hw=frame_hw)
    heads_xyr = pictures.labelled_heads_xyr()
    folder.mkdir(parents=True, exist_ok=True)
    for index, rgb in enumerate(pictures.read(range(frames))):
        path = folder / f"{index + 1:03d}.jpg"
        size = path.write_bytes(to_jpeg(rgb, quality=_JPEG_QUALITY))
        regions = _via_regions(heads_xyr[index], frame_hw)
        entry = {"filename": path.name, "size": size, "regions": regions, "file_attributes": {}}
        export = {f"{path.name}{size}": entry}
        path.with_suffix(".json").write_text(json.dumps(export), encoding="utf-8")
    return sum(map(len, heads_xyr))


def _via_regions(heads_xyr: np.ndarray, frame_hw: tuple[int, int]) -> list[dict[str, Any]]:
    # An odd side centres a box on its head's pixel, so rounding moves no centre off the image.
    pixels_xy = np.minimum(heads_xyr[:, :2].astype(int), [frame_hw[1] - 1, frame_hw[0] - 1])
    reaches = heads_xyr[:, 2].astype(int)
    boxes = np.column_stack([pixels_xy - reaches[:, None], 2 * reaches + 1]).tolist()
    return [
        {
            "shape_attributes": {"name": "rect", "x": x, "y": y, "width": side, "height": side},
            "region_attributes": {},
        }
        for x, y, side in boxes
    ]
