"""Which frames of a source are wanted."""

import math

# Containers round times, often to a millisecond.
ROUNDING_S = 0.001


def interval_number(time_s: float, length_s: float) -> int:
    return math.floor((time_s + ROUNDING_S) / length_s)


class Sampler:
    """Within a span: every frame, or the first at or after each multiple of `every_s`."""

    def __init__(
        self, every_s: float | None = None, from_s: float = 0, until_s: float = math.inf
    ) -> None:
        self.until_s = until_s
        self._every_s = every_s
        self._due_s = interval_number(from_s, every_s) * every_s if every_s else from_s

    def is_over(self, time_s: float) -> bool:
        return time_s + ROUNDING_S >= self.until_s

    def wants(self, time_s: float) -> bool:
        return time_s + ROUNDING_S >= self._due_s

    def take(self, time_s: float) -> bool:
        """Whether the frame at this time is wanted. If so, the next one falls due."""
        wanted = self.wants(time_s)
        if wanted and self._every_s:
            self._due_s = (interval_number(time_s, self._every_s) + 1) * self._every_s
        return wanted
