"""The mean and the peak of each source, and warnings for zones that stay over capacity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from absl import logging

from lstn_jax.inference.counts_csv import Row
from lstn_jax.inference.zones import Zone
from lstn_jax.video.frame import elapsed_s

OVER_CAPACITY_AFTER_S = 5


def when(row: Row) -> str:
    if row.timestamp:
        return row.timestamp.isoformat(timespec="seconds")
    return f"frame {row.frame}" if row.time_s is None else f"{row.time_s:.2f} s"


@dataclass
class _Tally:
    frames: int = 0
    total: float = 0
    peak: float = -1
    peak_at: str = ""

    def add(self, count: float, row: Row) -> None:
        self.frames += 1
        self.total += count
        if count > self.peak:
            self.peak, self.peak_at = count, when(row)

    def __str__(self) -> str:
        return f"mean {self.total / self.frames:.1f}, peak {self.peak:.1f} at {self.peak_at}"


class SourceSummary:
    """Blank and frozen frames are tallied apart, and weigh in no mean."""

    def __init__(self, name: str, zones: Sequence[Zone]) -> None:
        self._name = name
        self._whole = _Tally()
        self._zones = {zone: _Tally() for zone in zones}
        self._dead = {"blank": 0, "frozen": 0}
        self._over_since_s: dict[Zone, float] = {}
        self._warned: set[Zone] = set()

    def add(self, row: Row) -> None:
        if row.status != "ok":
            self._dead[row.status] += 1
            self._over_since_s.clear()
            return
        self._whole.add(row.count, row)
        for zone, tally in self._zones.items():
            tally.add(row.zones[zone.name], row)
            self._watch_capacity(zone, row)

    def _watch_capacity(self, zone: Zone, row: Row) -> None:
        count, now_s = row.zones[zone.name], elapsed_s(row.frame, row.time_s)
        if not zone.is_over_capacity(count):
            self._over_since_s.pop(zone, None)
            self._warned.discard(zone)
            return
        over_s = now_s - self._over_since_s.setdefault(zone, now_s)
        if over_s >= OVER_CAPACITY_AFTER_S and zone not in self._warned:
            self._warned.add(zone)
            message = "%s: warning: %s stays over its capacity of %g: %.1f people at %s."
            logging.warning(message, self._name, zone.name, zone.capacity, count, when(row))

    def lines(self) -> Iterator[str]:
        frames = self._whole.frames + sum(self._dead.values())
        dead = "".join(f", {number} {status}" for status, number in self._dead.items() if number)
        people = self._whole if self._whole.frames else "no picture to count"
        yield f"{self._name}: {frames} frame{'s' * (frames != 1)}{dead}; {people}"
        for zone, tally in self._zones.items():
            if tally.frames:
                crowding = (
                    f", {tally.peak / zone.area_m2:.2f} people per m²" if zone.area_m2 else ""
                )
                over = (
                    f", over its capacity of {zone.capacity:g}"
                    if zone.is_over_capacity(tally.peak)
                    else ""
                )
                yield f"  {zone.name}: {tally}{crowding}{over}"
