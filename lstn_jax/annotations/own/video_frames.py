"""A video's frames by number, for threads that each want a few."""

import collections
import contextlib
import hashlib
import itertools
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import numpy as np

from lstn_jax.errors import InputError
from lstn_jax.parallel import usable_cores
from lstn_jax.video.decoded import video_stream
from lstn_jax.video.recording import read_video
from lstn_jax.video.sampling import Sampler

# Decoding starts this many frames early, as a time only leads to a frame: its number decides.
LEAD_FRAMES = 3


class VideoFrames:
    """Numbers its frames as `lstn count` does, and decodes only those near the wanted ones."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size_hw = next(read_video(path)).picture.size_hw
        self.times_s = _frame_times(path)
        self.length = len(self.times_s)

    def read(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        for index in indices:
            with _reader_before(self, index) as reader:
                pixels = reader.read(index)
            yield pixels

    def fingerprint(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def _frame_times(path: Path) -> np.ndarray:
    """From the packets, with nothing decoded. All 0, so none is skipped, if times run backwards."""
    try:
        with av.open(path, "r", container_options={"protocol_whitelist": "file"}) as container:
            stream = video_stream(container, path)
            packets = (packet for packet in container.demux(stream) if packet.size)
            packets_from_key = itertools.dropwhile(lambda packet: not packet.is_keyframe, packets)
            stamps = [(each.pts, each.dts) for each in packets_from_key if not each.is_discard]
            tick_s = float(stream.time_base or 0)
    except av.FFmpegError as error:
        raise InputError(f"{path}: is damaged ({error.strerror}). Copy it again.") from error
    shown, decoded = np.array(stamps, np.float64).reshape(-1, 2).T  # None becomes NaN.
    if np.isnan(shown).any() or (np.diff(decoded) < 0).any():
        return np.zeros(len(shown))
    return (np.sort(shown) - shown.min(initial=np.inf)) * tick_s


class _From(Sampler):
    """Every frame from a time that can be moved on."""

    from_s = 0.0

    def wants(self, time_s: float) -> bool:
        return time_s >= self.from_s


class _Reader:
    """One pass over a video."""

    def __init__(self, video: VideoFrames) -> None:
        self.video, self.next_index = video, 0
        self._sampler = _From()
        self._frames = read_video(video.path, self._sampler)

    def read(self, index: int) -> np.ndarray:
        times_s = self.video.times_s
        self._sampler.from_s = times_s[np.clip(index - LEAD_FRAMES, 0, len(times_s) - 1)]
        frame = next((frame for frame in self._frames if frame.index >= index), None)
        if frame is None or frame.index != index:
            raise InputError(
                f"{self.video.path}: frame {index} cannot be decoded. Replace the video with a "
                "whole copy, or remove that frame's labels."
            )
        self.next_index = index + 1
        return frame.picture.rgb()


# Readers wait where they stopped, or each few frames would cost a pass from the video's start.
# All videos share the queue, since each reader holds a file and a decoder.
_waiting: collections.deque[_Reader] = collections.deque(maxlen=2 * usable_cores() + 2)
_lock = threading.Lock()


@contextlib.contextmanager
def _reader_before(video: VideoFrames, index: int) -> Iterator[_Reader]:
    with _lock:
        behind = [each for each in _waiting if each.video is video and each.next_index <= index]
        reader = max(behind, key=lambda each: each.next_index) if behind else _Reader(video)
        if behind:
            _waiting.remove(reader)
    yield reader
    with _lock:
        _waiting.append(reader)
