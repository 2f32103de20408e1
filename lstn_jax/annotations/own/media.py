"""Finding the picture that a label file means."""

import collections
import functools
import itertools
import os
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath, PureWindowsPath
from typing import NamedTuple

from lstn_jax.annotations.clip import Frames, ImageFiles
from lstn_jax.annotations.own.marks import Marks
from lstn_jax.annotations.own.video_frames import VideoFrames
from lstn_jax.errors import InputError
from lstn_jax.ops.preprocessing import Size
from lstn_jax.video.images import IMAGE_SUFFIXES, image_size, list_images
from lstn_jax.video.recording import VIDEO_SUFFIXES


@dataclass(frozen=True, eq=False)
class Footage:
    """A video, a folder of frames, or one still."""

    path: Path
    images: Sequence[Path] = ()
    video: VideoFrames | None = None

    @property
    def frames(self) -> Frames:
        return self.video or ImageFiles(self.images)

    @property
    def length(self) -> int:
        return self.video.length if self.video else len(self.images)

    @functools.cached_property
    def index_by_stem(self) -> dict[str, int]:
        return {_key(image.stem): index for index, image in enumerate(self.images)}


class Picture(NamedTuple):
    footage: Footage
    frame: int

    def __str__(self) -> str:
        footage = self.footage
        if footage.video:
            return f"frame {self.frame} of {footage.path}"
        return str(footage.images[self.frame])

    def size_hw(self) -> Size:
        video = self.footage.video
        return video.size_hw if video else image_size(self.footage.images[self.frame])


class PictureMissing(InputError):
    """Labels name a picture that the folder does not have."""


class Media:
    """The videos and images among a folder's files."""

    def __init__(self, folder: Path, files: Sequence[Path]) -> None:
        self._folder = folder
        self._videos = [path for path in files if path.suffix.lower() in VIDEO_SUFFIXES]
        images = [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
        self._image_folders = list(dict.fromkeys(path.parent for path in images))
        self._images = {_key(os.path.abspath(path)): path for path in images}  # noqa: PTH100
        self._images_by_stem = collections.defaultdict(list)
        for path in images:
            self._images_by_stem[_key(path.stem)].append(path)
        self._footage = functools.cache(_footage)
        self._sequence = functools.cache(self._find_sequence)
        self._label_stems: Collection[str] = ()

    def has_picture(self, label_file: Path) -> bool:
        stem = _key(label_file.stem)
        return stem in self._images_by_stem or any(_key(v.stem) == stem for v in self._videos)

    def reserve_for(self, label_files: Sequence[Path]) -> None:
        """A video that has a label file of its own name is never a guess for another file."""
        self._label_stems = {_key(path.stem) for path in label_files}

    def locate(self, marks: Marks) -> Picture:
        if marks.frame is not None:
            return self._numbered(marks, marks.frame)
        written = PureWindowsPath(marks.image or "")  # Which takes either kind of slash.
        if image := self._find_image(marks, written):
            return Picture(self._footage(image), 0)
        # How CVAT names the frames of a video, in every format that it exports.
        if self._videos and (digits := re.fullmatch(r"frame_([0-9]{6,9})", written.stem)):
            return self._numbered(marks, int(digits[1]))
        raise PictureMissing(
            f"{marks.where()}: there is no image named {written.stem!r} in {self._folder}. "
            "Put it there, or remove its labels."
        )

    def _find_image(self, marks: Marks, written: PurePath) -> Path | None:
        as_written = os.path.abspath(marks.file.parent / written.as_posix())  # noqa: PTH100
        if exact := self._images.get(_key(as_written)):
            return exact
        by_stem = self._images_by_stem
        candidates = by_stem.get(_key(written.stem)) or by_stem.get(_key(written.name))
        if not candidates:
            return None

        def likeness(image: Path) -> tuple[int, int, bool]:
            nearness = _shared(image.parent.parts, marks.file.parent.parts)
            same_folders = _shared(image.parent.parts[::-1], written.parent.parts[::-1])
            return nearness, same_folders, _key(image.suffix) == _key(written.suffix)

        best = max(map(likeness, candidates))
        return _only(marks.where(), [image for image in candidates if likeness(image) == best])

    def _numbered(self, marks: Marks, frame: int) -> Picture:
        footage = self._sequence(marks.file, marks.video, marks.video_is_a_hint)
        if marks.frame is not None and marks.image and _has_stems_like(footage, marks.image):
            if _key(marks.image) not in footage.index_by_stem:
                raise PictureMissing(
                    f"{marks.where()}: there is no image named {marks.image!r} in {footage.path}. "
                    "Put it there, or remove its labels."
                )
            return Picture(footage, footage.index_by_stem[_key(marks.image)])
        if frame >= footage.length:
            raise PictureMissing(
                f"{marks.where()}: frame {frame} is past the end of {footage.path}, whose frames "
                f"are 0 to {footage.length - 1}. Count frames from 0, and check that this is the "
                "video that was labelled."
            )
        return Picture(footage, frame)

    def _find_sequence(self, file: Path, video: str | None, is_hint: bool) -> Footage:
        """The video or folder of frames that is named, or else the only one near the file."""
        sequences = [*self._videos, *self._image_folders]
        names = [file.stem] if is_hint or not video else []
        if video:
            names += [PureWindowsPath(video).name, PureWindowsPath(video).stem]
        for name in map(_key, names):
            named = [path for path in sequences if name in (_key(path.stem), _key(path.name))]
            if named:
                return self._footage(_only(file, self._nearest(named, file)))
        if video and not is_hint:
            raise PictureMissing(f"{file}: its video {video!r} is not in {self._folder}. Add it.")
        near = self._nearest(sequences, file)
        if not near or (len(near) == 1 and _key(near[0].stem) in self._label_stems):
            raise PictureMissing(
                f"{file}: labels frames by number, but {self._folder} has no video or folder of "
                f"frames for it. Put {file.stem}.mp4 beside it."
            )
        return self._footage(_only(file, near))

    def _nearest(self, paths: Sequence[Path], file: Path) -> list[Path]:
        def rank(path: Path) -> tuple[int, bool]:
            return _shared(path.parts, file.parent.parts), path in self._videos

        best = max(map(rank, paths), default=None)
        return [path for path in paths if rank(path) == best]


def _footage(path: Path) -> Footage:
    if path.is_dir():
        return Footage(path, list_images(path))
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return Footage(path, [path])
    return Footage(path, video=VideoFrames(path))


def _has_stems_like(footage: Footage, stem: str) -> bool:
    """Whether a folder's images are named as the tool names them: the same but for the digits."""
    return bool(footage.images) and (
        re.sub(r"\d", "0", _key(footage.images[0].stem)) == re.sub(r"\d", "0", _key(stem))
    )


def _key(name: str) -> str:
    """Windows ignores letter case, and macOS spells accents in two characters."""
    return unicodedata.normalize("NFKC", name).casefold()


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    """How many names two paths start with alike."""
    alike = (_key(one) == _key(other) for one, other in zip(first, second, strict=False))
    return sum(itertools.takewhile(bool, alike))


def _only(where: object, paths: Sequence[Path]) -> Path:
    if len(paths) > 1:
        raise InputError(
            f"{where}: could mean {paths[0]} or {paths[1]}. Put the label file in the folder of "
            "its pictures, or give it the name of its video."
        )
    return paths[0]
