"""Scalars for TensorBoard."""

import contextlib
import socket
import time
from collections.abc import Mapping
from pathlib import Path

from absl import logging
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.record_writer import RecordWriter
from tensorboardX.summary import scalar

from lstn_jax.training import cluster


class Logs:
    """Has no thread of its own: a full disk ends `SummaryWriter`'s, and its callers then hang."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._file: RecordWriter | None = None
        self._path = folder / f"events.out.tfevents.{time.time():.6f}.{socket.gethostname()}"
        if cluster.is_leader():
            folder.mkdir(exist_ok=True)
            self._file = RecordWriter(str(self._path))
        # TensorBoard then drops what an earlier attempt logged from this step on.
        restart = Event(step=first_step, session_log=SessionLog(status=SessionLog.START))
        self._write(Event(file_version="brain.Event:2"), restart)

    def add(self, group: str, values: Mapping[str, float], step: int) -> None:
        summaries = (scalar(f"{group}/{name}", value) for name, value in values.items())
        self._write(*(Event(step=step, summary=summary) for summary in summaries))

    def _write(self, *events: Event) -> None:
        if self._file is None:
            return
        try:
            for event in events:
                event.wall_time = time.time()
                self._file.write(event.SerializeToString())
            self._file.flush()
        except OSError as error:  # Not worth the steps since the last checkpoint.
            logging.warning("%s: %s. Training goes on without logs.", self._path, error.strerror)
            self.close()

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with contextlib.suppress(OSError):  # Only what `_write` has reported is left to flush.
                file.close()
