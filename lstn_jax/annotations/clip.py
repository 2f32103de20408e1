"""The one type that every dataset and label format becomes."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from lstn_jax.video.images import read_image

# Labelled points reach a little off the image. Further off, the labels are of another size.
MARGIN = 0.1


class Frames(Protocol):
    """The pictures of a clip. Several threads may read at once."""

    def read(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        """The frames at these ascending indices, each uint8 RGB [H, W, 3]."""

    def fingerprint(self) -> str:
        """Changes when the pictures do, and not when they are moved or copied."""


@dataclass(frozen=True)
class ImageFiles:
    paths: Sequence[Path]

    def read(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        return (read_image(self.paths[index]) for index in indices)

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for path in self.paths:
            digest.update(path.read_bytes())
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Clip:
    """One video or one still, with its labels.

    Attributes:
        name: Unique in its dataset.
        frames: The pictures.
        heads_xy: Float [N, 2] for each labelled frame index, in ascending order. A frame that is
            absent is unlabelled, not empty. In source pixels from the top left corner, so the
            first pixel's centre is (0.5, 0.5).
        roi: Bool [H, W] at the source's size, true where people count; None for everywhere.
            Every head lies inside it.
    """

    name: str
    frames: Frames
    heads_xy: Mapping[int, np.ndarray]
    roi: np.ndarray | None = None


# "train" and "test". The trainer cuts its validation frames from "train".
Splits = dict[str, list[Clip]]
