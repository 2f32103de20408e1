"""From what a user types to named sources of frames."""

import collections
import dataclasses
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from natsort import natsorted

from lstn_jax.errors import InputError
from lstn_jax.video.frame import ArrayPicture, DamagedSource, Frame, elapsed_s
from lstn_jax.video.images import IMAGE_SUFFIXES, list_images, read_image
from lstn_jax.video.live import read_live
from lstn_jax.video.recording import VIDEO_SUFFIXES, read_video
from lstn_jax.video.sampling import Sampler

NAMED = re.compile(r"([^=/\\:?@]+)=(.+)", re.DOTALL)
CAMERA = re.compile(r"(?:camera:|(?=\d+$)|(?=/dev/video\d+$))(.+)")
HOST = re.compile(r"[^:/]+://(?:[^/?#]*@)?(\[[\da-fA-F:.]+\]|[\w.-]+)(?::\d+)?(?:[/?#][^@]*)?")


@dataclass(frozen=True)
class VideoFile:
    name: str
    path: Path

    def frames(self, sampler: Sampler) -> Iterator[Frame]:
        return read_video(self.path, sampler)


@dataclass(frozen=True)
class Images:
    """A folder of frames, or one image."""

    name: str
    path: Path
    files: tuple[Path, ...]
    fps: float | None

    def frames(self, sampler: Sampler) -> Iterator[Frame]:
        faults = []
        for index, file in enumerate(self.files):
            time_s = index / self.fps if self.fps else None
            if sampler.is_over(elapsed_s(index, time_s)):
                break
            if sampler.take(elapsed_s(index, time_s)):
                try:
                    yield Frame(ArrayPicture(read_image(file)), index, time_s)
                except InputError as error:
                    faults.append(str(error))
        if faults:
            more = f" So too for {len(faults) - 1} more in its folder." if faults[1:] else ""
            raise DamagedSource(faults[0] + more)


@dataclass(frozen=True)
class Live:
    """A stream or a camera."""

    name: str
    address: str = field(repr=False)

    def frames(self, sampler: Sampler) -> Iterator[Frame]:
        return read_live(self.address, self.name, sampler)


Source = VideoFile | Images | Live


def find_sources(texts: Sequence[str | os.PathLike[str]], fps: float | None = None) -> list[Source]:
    """Each text is `[NAME=]SOURCE`. Every source gets a name of its own."""
    sources = [source for text in texts for source in _sources_in(os.fspath(text), fps)]
    uses = collections.Counter(source.name for source in sources)
    named: dict[str, Source] = {}
    for source in sources:
        name = source.name
        if uses[name] > 1 and isinstance(source, Live):
            name = next(
                f"{name}#{n}" for n in range(1, uses[name] + 1) if f"{name}#{n}" not in named
            )
        elif uses[name] > 1 and not isinstance(source, Live) and name.endswith(source.path.name):
            name = _printable(source.path.as_posix())
        if name in named:
            raise InputError(f"Two sources are called {name}. Name each one: NAME=SOURCE.")
        named[name] = dataclasses.replace(source, name=name)
    return list(named.values())


def files_of(source: Source) -> Sequence[Path]:
    if isinstance(source, Live):
        return ()
    return source.files if isinstance(source, Images) else (source.path,)


def _sources_in(text: str, fps: float | None) -> list[Source]:
    name = None
    if (named := NAMED.fullmatch(text)) and not os.path.lexists(text):
        name, text = named.groups()
    if text.startswith("file://"):  # As a path, so that no output can replace it.
        text = unquote(urlsplit(text).path)
    if "://" in text:
        # With a stray / or # in a password, what looks like the host may be a part of it.
        host = HOST.fullmatch(text)
        return [Live(name or (host[1] if host else "stream"), text)]
    path = Path(text).expanduser()
    if (camera := CAMERA.fullmatch(text)) and not (path.is_file() or path.is_dir()):
        numbered = camera[1].isdigit() and sys.platform == "linux"
        address = f"/dev/video{camera[1]}" if numbered else camera[1]
        return [Live(name or f"camera:{camera[1]}", address)]
    if not text or not path.exists():
        shown = "A source" if "@" in text or "?" in text else text  # Perhaps a mistyped URL.
        raise InputError(
            f"{shown}: no such file or folder. Give a video, an image, a folder, a URL such as "
            "rtsp://host/path, or a camera such as camera:0."
        )
    name = _printable(name or Path(os.path.normpath(path.absolute())).name)
    if path.is_dir():
        return _sources_in_folder(path, name, fps)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return [Images(name, path, (path,), fps or 1)]
    return [VideoFile(name, path)]


def _sources_in_folder(folder: Path, name: str, fps: float | None) -> list[Source]:
    """Images beside videos are a recorder's thumbnails, and are left out."""
    images = list_images(folder)
    found = (path.relative_to(folder) for path in folder.glob("*" if images else "**/*"))
    videos = natsorted(
        path
        for path in found
        if path.suffix.lower() in VIDEO_SUFFIXES
        and not any(part.startswith(".") for part in path.parts)
    )
    if videos and len(images) > 2 * len(videos):
        raise InputError(
            f"{folder}: holds {len(images)} images and also video ({videos[0]}). Name the videos "
            "one by one, or move them out to count the images."
        )
    if videos:
        return [VideoFile(_printable(f"{name}/{v.as_posix()}"), folder / v) for v in videos]
    if not images:
        raise InputError(f"{folder}: holds no videos or images. Give the folder that does.")
    return [Images(name, folder, tuple(images), fps)]


def _printable(name: str) -> str:
    """A file's name need not be valid Unicode."""
    return name.encode(errors="backslashreplace").decode()
