"""The one TFDS builder, which turns any dataset's clips into frame pairs."""

import abc
import contextlib
import functools
import hashlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

import filelock
import numpy as np
import tensorflow_datasets as tfds
from tqdm import tqdm

from lstn_jax.annotations.clip import Clip, Splits
from lstn_jax.annotations.layout import DatasetNotFound
from lstn_jax.data.frames import jobs, read_labelled
from lstn_jax.data.splits import frame_count
from lstn_jax.errors import InputError
from lstn_jax.files import NO_ROOM, cache_folder
from lstn_jax.ops.preprocessing import Size
from lstn_jax.ops.similarity import block_similarity
from lstn_jax.parallel import map_ahead
from lstn_jax.video.images import to_jpeg

JPEG_QUALITY = 95
# TFDS holds a whole shard in memory while it writes it.
PAIRS_PER_SHARD = 250


class FramePairs(tfds.core.ShardBasedBuilder):
    """Each labelled frame with the next, in the order of the clips.

    Shard-based, since `GeneratorBasedBuilder` imports TensorFlow once a split passes 1,000 MiB.
    A subclass gives `name`, `VERSION`, the class attributes below and `read_clips`.
    """

    HOMEPAGE: ClassVar[str]
    CITATION: ClassVar[str]

    def __init__(
        self,
        source: str | os.PathLike[str],
        *,
        working_hw: Size,
        grid_hw: Size,
        beta: float,
        data_dir: str | os.PathLike[str] | None = None,
        clips: Splits | None = None,
        **options: Any,
    ) -> None:
        """`source` is the publisher's folder. `options` go to `read_clips`, unless it has run."""
        self.working_hw, self.grid_hw = (working_hw[0], working_hw[1]), (grid_hw[0], grid_hw[1])
        self.beta = float(beta)
        self.clips = clips or self.find_clips(Path(source), **options)
        self.fingerprint = fingerprint(self.clips)
        # The name holds all that the records depend on, so stale ones are never found.
        name = "{}x{}_blocks{}x{}_beta{!r}_{}".format(
            *self.working_hw, *self.grid_hw, self.beta, self.fingerprint[:16]
        )
        super().__init__(
            data_dir=data_dir or cache_folder() / "prepared",
            config=tfds.core.BuilderConfig(name=name),
            file_format="array_record",
        )

    @staticmethod
    @abc.abstractmethod
    def read_clips(folder: Path, *args: Any, **options: Any) -> Splits:
        """The labels of each split. Decodes no frame."""

    @classmethod
    def find_clips(cls, folder: Path, **options: Any) -> Splits:
        try:
            splits = cls.read_clips(folder, **options)
        except DatasetNotFound as error:
            cause = error if folder.is_dir() else f"{folder}: there is no such folder."
            raise InputError(
                f"{cause}\nGet the dataset from {cls.HOMEPAGE} and unpack it into {folder}, "
                "or give its folder with --data."
            ) from error
        for split, clips in splits.items():
            if not frame_count(clips):
                raise InputError(f"{folder}: has no labelled frame to {split} on. Add some.")
        return splits

    def download_and_prepare(self, **kwargs: Any) -> None:
        """Writes the records unless they exist. Downloads nothing."""
        kwargs.setdefault("download_config", tfds.download.DownloadConfig(try_download_gcs=False))
        folder = Path(self.data_dir).parent
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / "prepare.lock"):
            for leftover in folder.glob("incomplete.*"):  # From a process that was killed.
                shutil.rmtree(leftover)
            if self.is_prepared():  # Perhaps by the process that we waited for.
                self.info.read_from_directory(self.data_dir)
                return
            try:
                with contextlib.redirect_stdout(None):  # TFDS would announce a download.
                    super().download_and_prepare(**kwargs)
            except (OSError, RuntimeError) as error:  # ArrayRecord gives only the system's words.
                if causes := [cause for cause in map(os.strerror, NO_ROOM) if cause in str(error)]:
                    raise InputError(
                        f"{folder}: cannot write the prepared data ({causes[0]}). "
                        "Free some space, or set LSTN_CACHE to a folder on a larger disk."
                    ) from error
                raise

    def __reduce__(self) -> tuple[Any, ...]:
        """A data source takes its builder to worker processes, which need only the records."""
        return tfds.builder_from_directory, (self.data_dir,)

    def _info(self) -> tfds.core.DatasetInfo:
        def image() -> tfds.features.Image:
            return tfds.features.Image(shape=(None, None, 3), encoding_format="jpeg")

        features = {
            "clip": tfds.features.Text(),
            "index": np.int32,
            "frame": image(),
            "next_frame": image(),
            "heads_xy": tfds.features.Tensor(shape=(None, 2), dtype=np.float32),
            "next_heads_xy": tfds.features.Tensor(shape=(None, 2), dtype=np.float32),
            "has_next": np.bool_,
            "similarity": tfds.features.Tensor(shape=self.grid_hw, dtype=np.float32),
        }
        return _LocalInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(features),
            homepage=self.HOMEPAGE,
            citation=self.CITATION,
            disable_shuffling=True,
        )

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, list[Any]]:
        return {split: self._shards(split) for split in self.clips}

    def _shards(self, split: str) -> list[Any]:
        # TFDS writes shards one by one. They share a stream, so the threads run on between them.
        total = frame_count(self.clips[split])
        pairs = enumerate(self._pairs(split, total))
        shard = functools.partial(itertools.islice, pairs, PAIRS_PER_SHARD)
        whole_shards = (total - 1) // PAIRS_PER_SHARD
        return [shard] * whole_shards + [lambda: pairs]

    def _pairs(self, split: str, total: int) -> Iterator[dict[str, Any]]:
        done = map_ahead(lambda job: self._encode(*job), jobs(self.clips[split]))
        pairs = itertools.chain.from_iterable(done)
        yield from tqdm(pairs, f"Preparing {split}", total, unit="frame", mininterval=1)

    def _encode(self, clip: Clip, indices: list[int]) -> list[dict[str, Any]]:
        wanted = [*indices, indices[-1] + 1] if indices[-1] + 1 in clip.heads_xy else indices
        frames = {frame.index: frame for frame in read_labelled(clip, wanted, self.working_hw)}
        jpegs = {n: to_jpeg(frame.pixels, quality=JPEG_QUALITY) for n, frame in frames.items()}
        pairs = []
        for index in indices:
            frame = frames[index]
            following = frames.get(index + 1, frame)
            if following.pixels.shape != frame.pixels.shape:
                following = frame
            has_next = following is not frame
            similarity = block_similarity(
                frame.pixels, following.pixels, grid_hw=self.grid_hw, beta=self.beta
            )
            pairs.append(
                {
                    "clip": clip.name,
                    "index": index,
                    "frame": jpegs[index],
                    "next_frame": jpegs[following.index],
                    "heads_xy": frame.heads_xy.astype(np.float32),
                    "next_heads_xy": following.heads_xy.astype(np.float32),
                    "has_next": has_next,
                    "similarity": similarity * has_next,
                }
            )
        return pairs


class _LocalInfo(tfds.core.DatasetInfo):
    def initialize_from_bucket(self) -> None:
        """TFDS would look for our datasets in Google's cloud."""


def fingerprint(splits: Splits) -> str:
    """Of the content of every frame, label and region, and of no path or date."""
    digest = hashlib.sha256()
    for split, clips in splits.items():
        pictures = map_ahead(lambda clip: clip.frames.fingerprint(), clips)
        for clip, picture in zip(clips, pictures, strict=True):
            digest.update(f"{split}/{clip.name}/{picture}".encode())
            for index, heads_xy in clip.heads_xy.items():
                digest.update(f"/{index}/{len(heads_xy)}/".encode())
                digest.update(heads_xy.astype("<f8").tobytes())
            if clip.roi is not None:
                digest.update(str(clip.roi.shape).encode() + clip.roi.tobytes())
    return digest.hexdigest()
