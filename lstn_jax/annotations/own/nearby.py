"""The frames just before and after a labelled one. They hold nearly the same people."""

import contextlib
import hashlib
import zipfile
import zlib
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lstn_jax.annotations.clip import Clip, Frames, ImageFiles
from lstn_jax.annotations.own.video_frames import VideoFrames
from lstn_jax.errors import InputError
from lstn_jax.files import written_whole
from lstn_jax.video.images import read_image, to_jpeg

EACH_SIDE, APART_S = 4, 0.1


def nearby_clip(clip: Clip, index: int) -> Clip:
    """Unlabelled frames around this one, each with its labels. There may be none."""
    frames = clip.frames
    if isinstance(frames, ImageFiles) and (kept := _beside(frames.paths[index])).exists():
        frames = _Archive.at(kept)
        indices = list(range(len(frames.jpegs)))
    else:
        indices = _around(frames, index, clip.heads_xy)
    heads_xy = dict.fromkeys(indices, clip.heads_xy[index])
    return Clip(f"{clip.name}, near frame {index}", frames, heads_xy, clip.roi)


def keep_nearby(frames: Frames, index: int, still: Path, *, quality: int) -> None:
    """For a frame that is saved as a still. In an archive, or LabelMe would list each one."""
    if not (indices := _around(frames, index, ())):
        return
    with (
        contextlib.suppress(InputError),  # A damaged neighbour need not cost the still.
        written_whole(_beside(still)) as draft,
        zipfile.ZipFile(draft, "w") as archive,
    ):
        for number, pixels in zip(indices, frames.read(indices), strict=True):
            archive.writestr(f"{number}.jpg", to_jpeg(pixels, quality=quality))


def _beside(still: Path) -> Path:
    return still.parent / ".nearby" / f"{still.stem}.zip"


def _around(frames: Frames, index: int, labelled: Container[int]) -> list[int]:
    """Alike on both sides, so that a crowd that is growing or thinning cancels out."""
    length, step = 0, 1
    if isinstance(frames, ImageFiles):
        length = len(frames.paths)
    elif isinstance(frames, VideoFrames):
        length = frames.length
        if duration_s := frames.times_s[-1]:
            step = max(1, round(APART_S * (length - 1) / duration_s))
    pairs = [(index - step * n, index + step * n) for n in range(1, EACH_SIDE + 1)]
    free = [pair for pair in pairs if all(0 <= n < length and n not in labelled for n in pair)]
    return sorted(n for pair in free for n in pair)


@dataclass(frozen=True)
class _Archive:
    jpegs: list[bytes]

    @classmethod
    def at(cls, path: Path) -> "_Archive":
        try:
            with zipfile.ZipFile(path) as archive:
                return cls([archive.read(name) for name in archive.namelist()])
        except (
            EOFError,
            OSError,
            RuntimeError,
            ValueError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise InputError(f"{path}: is damaged ({error}). Copy it again.") from error

    def read(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (read_image(self.jpegs[index]) for index in indices)

    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(self.jpegs)).hexdigest()
