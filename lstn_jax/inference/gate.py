"""Which frames of one camera need the network. It goes by pixels alone, so it can run ahead."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from lstn_jax.inference.status import FROZEN_AFTER_S, Status, StatusWatch
from lstn_jax.ops.preprocessing import Size, to_working
from lstn_jax.video.frame import Frame, elapsed_s


@dataclass(frozen=True, eq=False)
class Step:
    """What to do for one frame. It holds no full-size pixels, so that many can wait in a queue.

    Attributes:
        pixels: The working frame for the network, or None to repeat the last density.
        carry: The share of the last density in the new one.
    """

    index: int
    time_s: float | None
    arrival: datetime | None
    frame_hw: Size
    status: Status
    pixels: np.ndarray | None
    carry: float


def replay_from_s(time_s: float, every_s: float | None) -> float:
    """A new gate that starts here treats the frames after `time_s` as one that saw them all."""
    return max(0, time_s - FROZEN_AFTER_S - (every_s or 0))


class Gate:
    def __init__(self, working_hw: Size, *, every_frame: bool) -> None:
        self._working_hw = working_hw
        self._status_of = StatusWatch()

    def __call__(self, frame: Frame) -> Step:
        pixels = to_working(frame.picture.rgb(), self._working_hw)
        status = self._status_of(pixels, elapsed_s(frame.index, frame.time_s))
        size_hw = frame.picture.size_hw
        return Step(frame.index, frame.time_s, frame.arrival, size_hw, status, pixels, 0)
