"""Which frames of one camera need the network. It goes by pixels alone, so it can run ahead."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from lstn_jax.inference.status import FROZEN_AFTER_S, Status, StatusWatch
from lstn_jax.ops.detail import at_most_full_hd
from lstn_jax.ops.preprocessing import Size, resize, to_working
from lstn_jax.ops.similarity import block_similarity
from lstn_jax.video.frame import Frame, Picture, elapsed_s
from lstn_jax.video.sampling import interval_number

# benchmarks/steadying.py measures what these cost.
LOOK_EVERY_S = 0.2
MEMORY_S = 0.2
FORGET_EVERY_S = 10  # So that no result depends on a far earlier frame.

BETA = 30  # Of Eq. 7.
CUT_GRID_HW, CUT_BELOW = (3, 4), 0.8  # Pixels differ by 20 grey levels, root mean square.
CUT_JUMP = 3  # Times the last frame's squared difference.
BLOCK_PX, UNCHANGED_FROM = 32, 0.995  # Pixels differ by at most 3 grey levels.
SHRINK = 4  # Averages a sensor's noise away.


@dataclass(frozen=True, eq=False)
class Step:
    """What to do for one frame. It holds at most full HD, so that many can wait in a queue.

    Attributes:
        pixels: The working frame for the network, or None if its last estimate stands.
        detail: The same frame with more pixels, for a model that may want a finer look.
        carry: The share of the last result in this one. The rest is the network's estimate.
    """

    index: int
    time_s: float | None
    arrival: datetime | None
    frame_hw: Size
    status: Status
    pixels: np.ndarray | None
    detail: np.ndarray | None
    carry: float


def replay_from_s(time_s: float, every_s: float | None) -> float:
    """A new gate that starts here treats the frames after `time_s` as one that saw them all."""
    needed_s = time_s - FROZEN_AFTER_S - (every_s or 0) - LOOK_EVERY_S
    return max(0, (needed_s // FORGET_EVERY_S - 1) * FORGET_EVERY_S)


class Gate:
    """Glances at every frame for a cut, and looks closely a few times a second."""

    def __init__(self, working_hw: Size, *, every_frame: bool, detail: bool = False) -> None:
        self._working_hw, self._every_frame, self._wants_detail = working_hw, every_frame, detail
        self._status_of = StatusWatch()
        self._status: Status = "ok"
        self._looked_s, self._least_alike = 0.0, 1.0
        self._frame_hw = (0, 0)
        self._glance = self._computed = np.zeros(0)

    def __call__(self, frame: Frame) -> Step:
        now_s = elapsed_s(frame.index, frame.time_s)
        afresh = self._every_frame or self._is_cut(frame.picture) or now_s < self._looked_s
        pixels, detail, carry = None, None, 1.0
        if afresh or self._is_due(now_s, LOOK_EVERY_S):
            rgb = frame.picture.rgb()
            pixels, carry = self._look(to_working(rgb, self._working_hw), now_s, afresh)
            if pixels is not None and self._wants_detail:
                detail = at_most_full_hd(rgb, self._working_hw)
        size_hw = frame.picture.size_hw
        return Step(
            frame.index, frame.time_s, frame.arrival, size_hw, self._status, pixels, detail, carry
        )

    def _is_due(self, now_s: float, every_s: float) -> bool:
        return interval_number(now_s, every_s) != interval_number(self._looked_s, every_s)

    def _is_cut(self, picture: Picture) -> bool:
        before, self._glance = self._glance, picture.glance()
        before_hw, self._frame_hw = self._frame_hw, picture.size_hw
        if before_hw != self._frame_hw:
            return True
        whole = block_similarity(before, self._glance, grid_hw=(1, 1), beta=BETA).item()
        blocks = block_similarity(before, self._glance, grid_hw=CUT_GRID_HW, beta=BETA)
        usual, self._least_alike = self._least_alike, float(blocks.min())
        # People who walk change their blocks as much in every frame; a cut does so all at once.
        return whole < CUT_BELOW or self._least_alike < min(CUT_BELOW, usual**CUT_JUMP)

    def _look(
        self, pixels: np.ndarray, now_s: float, afresh: bool
    ) -> tuple[np.ndarray | None, float]:
        was_blank, self._status = self._status == "blank", self._status_of(pixels, now_s)
        afresh |= was_blank != (self._status == "blank") or self._is_due(now_s, FORGET_EVERY_S)
        waited_s, self._looked_s = now_s - self._looked_s, now_s
        if self._every_frame:
            return pixels, 0
        small = resize(pixels, (len(pixels) // SHRINK, pixels.shape[1] // SHRINK))
        if afresh:
            self._computed = small
            return pixels, 0
        # Against the last frame that the network saw, so that slow changes add up.
        grid_hw = max(1, len(pixels) // BLOCK_PX), max(1, pixels.shape[1] // BLOCK_PX)
        similarity = block_similarity(self._computed, small, grid_hw=grid_hw, beta=BETA)
        carry = math.exp(-waited_s / MEMORY_S) * float(similarity.mean())
        if similarity.min() >= UNCHANGED_FROM:
            return None, carry
        self._computed = small
        return pixels, carry
