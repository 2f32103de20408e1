"""Streams and cameras: always the newest frame, and a new connection when one is lost.

An address may hold a password anywhere, so no message here quotes one, or chains FFmpeg's error.
"""

import collections
import itertools
import sys
import threading
import time
from collections.abc import Iterator
from datetime import datetime

import av
from absl import logging
from av.container import InputContainer

from lstn_jax.video.decoded import DecodedPicture, Display, video_stream
from lstn_jax.video.frame import DamagedSource, Frame
from lstn_jax.video.recording import Recording
from lstn_jax.video.sampling import Sampler

OPEN_TIMEOUT_S, READ_TIMEOUT_S = 15, 10
FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 10
POLL_S = 0.1
CAMERA_FORMAT = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform, "v4l2")


def read_live(address: str, name: str, sampler: Sampler) -> Iterator[Frame]:
    """An address that serves a whole file is read as that file, with no frame dropped."""
    try:
        container = _connect(address)
    except av.FFmpegError as error:
        raise DamagedSource(
            f"{name}: cannot be opened ({_cause(error)}). Check its address and password, and "
            "that it is switched on."
        ) from None
    if container.duration:
        with container:
            yield from Recording(container, name).frames(sampler)
        return
    video_stream(container, name)
    receiver = _Receiver(address, name, sampler)
    threading.Thread(target=receiver.run, args=[container], daemon=True).start()
    try:
        yield from iter(receiver.newest, None)
    finally:
        receiver.stopped.set()


def _connect(address: str) -> InputContainer:
    if "://" not in address:
        return av.open(address, "r", format=CAMERA_FORMAT)
    options = {"analyzeduration": "500000"}  # Microseconds; by default it looks on for 5 s.
    if address.startswith("rtsp"):
        options["rtsp_transport"] = "tcp"  # UDP loses packets, and with them parts of the picture.
    return av.open(
        address, "r", container_options=options, timeout=(OPEN_TIMEOUT_S, READ_TIMEOUT_S)
    )


def _cause(error: Exception) -> str:
    if isinstance(error, av.ExitError):
        return "no answer in time"
    return getattr(error, "strerror", None) or "no video in it"


class _Receiver:
    def __init__(self, address: str, name: str, sampler: Sampler) -> None:
        self._address, self._name, self._sampler = address, name, sampler
        self._indices = itertools.count()
        self._start_s = time.monotonic()  # Until the first frame arrives.
        self._waiting: collections.deque[Frame | Exception] = collections.deque(maxlen=1)
        self._arrived = threading.Condition()
        self.stopped = threading.Event()

    def newest(self) -> Frame | None:
        """None once the time is up, even if the camera is dead."""
        with self._arrived:
            while not self._waiting:
                if self._sampler.is_over(time.monotonic() - self._start_s):
                    return None
                self._arrived.wait(POLL_S)
            item = self._waiting.pop()
        if isinstance(item, Exception):
            raise item
        return item

    def run(self, container: InputContainer | None) -> None:
        retry_s = FIRST_RETRY_S
        while not self.stopped.is_set():
            cause = "it ended"
            try:
                with container or _connect(self._address) as connection:
                    for picture in self._pictures(connection):
                        if self.stopped.is_set():
                            return
                        retry_s = FIRST_RETRY_S
                        self._receive(picture)
            except (av.FFmpegError, DamagedSource) as error:
                cause = _cause(error)
            except Exception as error:  # Or the caller would wait for ever.
                self._hand_over(error)
                return
            if retry_s == FIRST_RETRY_S and not self.stopped.is_set():
                logging.warning("%s: connection lost (%s). Reconnecting.", self._name, cause)
            self.stopped.wait(retry_s)
            container, retry_s = None, min(2 * retry_s, LONGEST_RETRY_S)

    def _pictures(self, container: InputContainer) -> Iterator[DecodedPicture]:
        stream = video_stream(container, self._name)
        stream.codec_context.thread_type = "AUTO"
        stream.codec_context.thread_count = 2  # Each thread delays the picture by a frame.
        display = Display(stream)
        for packet in container.demux(stream):
            try:
                batch = packet.decode()
            except av.InvalidDataError:  # Usual until the first key frame.
                continue
            yield from (DecodedPicture(frame, display) for frame in batch if not frame.is_corrupt)

    def _receive(self, picture: DecodedPicture) -> None:
        now_s, index = time.monotonic(), next(self._indices)
        if index == 0:
            self._start_s = now_s
        time_s = now_s - self._start_s
        if self._sampler.take(time_s) and not self._sampler.is_over(time_s):
            self._hand_over(Frame(picture, index, time_s, datetime.now().astimezone()))

    def _hand_over(self, item: Frame | Exception) -> None:
        with self._arrived:
            self._waiting.append(item)
            self._arrived.notify()
