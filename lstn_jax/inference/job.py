"""Counting many sources: their frames as rows, with zones and clock times."""

import contextlib
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from absl import logging

from lstn_jax.inference.background import in_background
from lstn_jax.inference.clock import Clock
from lstn_jax.inference.counter import CrowdCounter, Result
from lstn_jax.inference.counts_csv import Row
from lstn_jax.inference.gate import replay_from_s
from lstn_jax.inference.zones import PlacedZone, Zone, place
from lstn_jax.video.frame import DamagedSource, elapsed_s
from lstn_jax.video.recording import ends_before
from lstn_jax.video.sources import Live, Source, VideoFile


@dataclass(frozen=True, eq=False)
class Counted:
    row: Row
    result: Result
    zones: Sequence[PlacedZone]


@dataclass
class Job:
    """
    Attributes:
        clocks: By the source's name.
        done: The last row that an earlier run wrote for each source.
        damaged: Fills with the names of sources that could not be read to their end.
    """

    counter: CrowdCounter
    sources: Sequence[Source]
    clocks: Mapping[str, Clock]
    zones: Sequence[Zone]
    done: Mapping[str, Row]
    every_frame: bool
    every_s: float | None
    until_s: float
    pictures: bool
    damaged: list[str] = field(default_factory=list)

    def run(self) -> Generator[Counted, None, None]:
        """Files are counted one after another, and live sources side by side with them."""
        live = [self._count([source]) for source in self.sources if isinstance(source, Live)]
        files = self._count([source for source in self.sources if not isinstance(source, Live)])
        return in_background([files, *live], ahead=1) if live else files

    def _count(self, sources: Sequence[Source]) -> Generator[Counted, None, None]:
        for source in sources:
            try:
                yield from self._count_source(source)
            except DamagedSource as error:
                self.damaged.append(source.name)
                logging.error("lstn: error: %s", error)

    def _count_source(self, source: Source) -> Iterator[Counted]:
        last, from_s = self.done.get(source.name), 0.0
        if last and not isinstance(source, Live):
            last_s = elapsed_s(last.frame, last.time_s)
            if isinstance(source, VideoFile) and ends_before(source.path, last_s, self.every_s):
                return
            from_s = replay_from_s(last_s, self.every_s)
        zones = [zone for zone in self.zones if zone.applies_to(source.name)]
        placed: list[PlacedZone] = []
        results = self.counter.stream(
            source,
            every_frame=self.every_frame,
            every_s=self.every_s,
            from_s=from_s,
            until_s=self.until_s,
            pictures=self.pictures,
        )
        with contextlib.closing(results):
            for result in results:
                map_hw = result.density.shape
                placed = [zone.on_map(map_hw) for zone in placed] or [
                    place(zone, source.name, result.frame_hw, map_hw) for zone in zones
                ]
                live = result.timestamp is not None
                if live or not last or result.frame > last.frame:
                    yield self._counted(source, result, placed)

    def _counted(self, source: Source, result: Result, zones: Sequence[PlacedZone]) -> Counted:
        clock = self.clocks[source.name]
        row = Row(
            source=source.name,
            frame=result.frame,
            time_s=result.time_s,
            timestamp=result.timestamp or clock.timestamp(result.frame, result.time_s),
            status=result.status,
            count=result.count,
            zones={placed.zone.name: placed.count(result.density) for placed in zones},
        )
        return Counted(row, result, zones)
