"""Reading a video file, whole or in samples, and noticing where it is damaged."""

import heapq
from collections.abc import Iterator
from pathlib import Path

import av
from av.container import InputContainer

from lstn_jax.video.decoded import DecodedPicture, Display, video_stream
from lstn_jax.video.frame import DamagedSource, Frame
from lstn_jax.video.sampling import Sampler

VIDEO_SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in (
        *("3gp", "asf", "avi", "dav", "flv", "m2ts", "m4v", "mkv", "mov", "mp4", "mpeg", "mpg"),
        *("mts", "mxf", "ogv", "ts", "webm", "wmv", "264", "265", "h264", "h265", "hevc", "mjpeg"),
    )
)
MOST_HELD_PACKETS = 1000
DURATION_SLACK_S = 0.3


def read_video(path: Path, sampler: Sampler | None = None) -> Iterator[Frame]:
    """The frames that can be read; then `DamagedSource`, if some could not."""
    with _open(path) as container:
        yield from Recording(container, path).frames(sampler or Sampler())


def ends_before(path: Path, time_s: float, every_s: float | None) -> bool:
    """Whether the file's header shows that no frame is wanted after the one at this time."""
    with _open(path) as container:
        recording = Recording(container, path)
        if recording.stated_s is None:
            return False
        sampler = Sampler(every_s, time_s + (every_s or recording.frame_s / 2))
        return not sampler.wants(recording.stated_s - recording.frame_s)


def _open(path: Path) -> InputContainer:
    try:
        # A playlist posing as a video could otherwise send FFmpeg to the network.
        return av.open(path, "r", container_options={"protocol_whitelist": "file"})
    except av.FFmpegError as error:
        raise DamagedSource(
            f"{path}: cannot be opened as a video ({error.strerror}). If its recording or "
            "copying was cut off, replace it with a whole copy."
        ) from error


class Recording:
    """One pass over an open file.

    To sample, it reads every packet and decodes only from the last key frame before each wanted
    frame. Unlike a container's own seeking, that keeps frame numbers exact at any frame rate.
    """

    def __init__(self, container: InputContainer, name: object) -> None:
        self._container, self._name = container, name
        self._stream = video_stream(container, name)
        self._decoder = self._stream.codec_context
        self._decoder.thread_type = "AUTO"
        self._display = Display(self._stream)
        self._tick_s = float(self._stream.time_base)
        self.frame_s = 1 / float(self._stream.guessed_rate or 25)
        stated = container.duration if container.duration_estimation_method == "stream" else None
        self.stated_s = stated / av.time_base if stated else None
        # AVI has no times of its own, and FFmpeg's guess ignores how these codecs reorder frames.
        reorders = self._decoder.name in ("h264", "hevc")
        self._timed_as_stored = reorders and container.format.name == "avi"

        self._index, self._time_s = -1, 0.0  # Of the last decoded frame.
        self._first_pts: int | None = None
        self._pts_ahead: list[int] = []  # A heap: packets read, and not yet shown or passed.
        self._packets_behind = 0
        self._passed_some = False
        self._damage: str | None = None

    def frames(self, sampler: Sampler) -> Iterator[Frame]:
        for decoded in self._decoded(sampler):
            self._advance_to(decoded)
            if sampler.is_over(self._time_s):
                break
            if decoded.is_corrupt:
                self._note_damage()
            elif sampler.take(self._time_s):
                yield Frame(DecodedPicture(decoded, self._display), self._index, self._time_s)
        if self._index < 0:
            self._damage = "has no frame that can be decoded"
        if self._damage:
            raise DamagedSource(f"{self._name}: {self._damage}. Replace it with a whole copy.")

    def _decoded(self, sampler: Sampler) -> Iterator[av.VideoFrame]:
        for packet in self._needed_packets(sampler):
            try:
                yield from self._decoder.decode(packet)
            except av.FFmpegError:
                self._note_damage()

    def _needed_packets(self, sampler: Sampler) -> Iterator[av.Packet | None]:
        """Ends with None, which drains the decoder."""
        held: list[av.Packet] = []
        latest_s = 0.0
        for packet in self._packets():
            held.append(packet)
            if packet.pts is not None and self._first_pts is not None:
                time_s = (packet.pts - self._first_pts) * self._tick_s
                if packet.is_keyframe and not sampler.wants(time_s - self.frame_s / 2):
                    self._decoder.flush_buffers()
                    held, self._passed_some = [packet], True
                latest_s = max(latest_s, time_s)
                if not sampler.wants(latest_s) and len(held) < MOST_HELD_PACKETS:
                    continue
            yield from held
            held = []
        yield None

    def _packets(self) -> Iterator[av.Packet]:
        """The video's packets from its first key frame, with times that never start again."""
        started, shift, next_dts, read_s = False, 0, None, 0.0
        try:
            for packet in self._container.demux():
                if packet.pts is not None:  # Sound too: the stated length is the longest stream's.
                    end = packet.pts + (packet.duration or 0)
                    read_s = max(read_s, end * float(packet.time_base))
                if packet.stream_index != self._stream.index or not packet.size:
                    continue
                if not (started := started or packet.is_keyframe):
                    continue
                if packet.pts is not None and packet.dts is not None:
                    if next_dts is not None and packet.dts + shift < next_dts - 1 / self._tick_s:
                        shift = next_dts - packet.dts  # Recordings joined end to end.
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    next_dts = packet.dts + round(self.frame_s / self._tick_s)
                # MPEG-TS also flags a clean join; the decoder finds its real losses.
                if packet.is_corrupt and self._container.format.name != "mpegts":
                    self._note_damage()
                if packet.pts is not None and not packet.is_discard:
                    heapq.heappush(self._pts_ahead, packet.pts)
                yield packet
        except av.FFmpegError:
            self._note_damage()
        if self.stated_s and 0 < read_s < self.stated_s - self.frame_s - DURATION_SLACK_S:
            self._damage = f"is cut off at {read_s:.2f} s of {self.stated_s:.2f} s"

    def _advance_to(self, decoded: av.VideoFrame) -> None:
        self._index += 1
        pts = decoded.best_effort_timestamp
        if self._timed_as_stored and self._pts_ahead:
            pts = decoded.pts if decoded.key_frame else self._pts_ahead[0]
        if pts is None:
            self._time_s += self.frame_s if self._index else 0
            return
        while self._pts_ahead and self._pts_ahead[0] <= pts:
            heapq.heappop(self._pts_ahead)
            self._packets_behind += 1
        if self._first_pts is None:
            self._first_pts, self._packets_behind = pts, self._index + 1
        if self._passed_some:
            self._index = max(self._index, self._packets_behind - 1)
        self._time_s = max(self._time_s, (pts - self._first_pts) * self._tick_s)

    def _note_damage(self) -> None:
        self._passed_some = True
        where = f"frame {max(0, self._index)} ({self._time_s:.2f} s)"
        self._damage = self._damage or f"is damaged near {where}"
