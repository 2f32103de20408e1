"""Counts as a record of each camera over time: means, peaks and gaps."""

import collections
import itertools
import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import NamedTuple

import numpy as np
from natsort import natsorted

from lstn_jax.errors import InputError
from lstn_jax.inference.cameras import camera_of
from lstn_jax.inference.counts_csv import STATUSES, Row, read_rows

WHOLE = "count"  # The whole frame, among the zones. No zone may have this name.
MISSING = "no rows"
# A row stands until the next one, unless that is later than both of these.
GAP_STEPS, SHORTEST_GAP_S = 2.5, 5


class Period(NamedTuple):
    """`start` is on the camera's own clock, with no offset."""

    start: datetime
    mean: float
    peak: float


class Gap(NamedTuple):
    start_s: float
    end_s: float
    cause: str


@dataclass(frozen=True, eq=False)
class Record:
    """One camera's rows in order of time. Each array has an entry for each row.

    Attributes:
        times_s: Since 1970, in UTC.
        held_s: How long the row stands for.
        statuses: Indices into `STATUSES`.
        counts: By zone; NaN where the camera was dead, or the zone not counted.
    """

    camera: str
    times_s: np.ndarray
    offsets_s: np.ndarray
    held_s: np.ndarray
    statuses: np.ndarray
    counts: dict[str, np.ndarray]
    sources: list[str]

    @property
    def end_s(self) -> float:
        return self.times_s[-1] + self.held_s[-1]

    def local(self, time_s: float) -> datetime:
        row = max(0, int(np.searchsorted(self.times_s, time_s + 1e-3)) - 1)
        return datetime.fromtimestamp(time_s, timezone(timedelta(seconds=self.offsets_s[row])))

    def seconds_where(self, rows: np.ndarray) -> float:
        return float(self.held_s[rows].sum())

    def mean(self, zone: str) -> float:
        seen = ~np.isnan(self.counts[zone])
        return float(np.average(self.counts[zone][seen], weights=self.held_s[seen]))

    def peak(self, zone: str) -> tuple[float, datetime]:
        row = np.nanargmax(self.counts[zone])
        return self.counts[zone][row], self.local(self.times_s[row])

    def periods(self, zone: str, length_s: float) -> list[Period]:
        """Means are over time, not rows. A period with no picture is left out: it was not empty."""
        seen = ~np.isnan(self.counts[zone])
        counts, held_s = self.counts[zone][seen], self.held_s[seen]
        local_s = (self.times_s + self.offsets_s)[seen]
        numbers, period = np.unique(local_s // length_s, return_inverse=True)
        means = np.bincount(period, counts * held_s) / np.bincount(period, held_s)
        peaks = np.zeros(len(numbers))
        np.maximum.at(peaks, period, counts)
        starts = [datetime(1970, 1, 1) + timedelta(seconds=n * length_s) for n in numbers]
        return list(map(Period, starts, means, peaks))

    def gaps(self, from_s: float, to_s: float) -> list[Gap]:
        """When, in this span, the camera was blank or frozen, or there are no rows."""
        ends_s = self.times_s + self.held_s
        before_s, after_s = np.append(from_s, ends_s), np.append(self.times_s, to_s)
        # Other cameras begin and end at other phases of the same sampling.
        slack_s = np.full(len(before_s), 1e-3)
        slack_s[[0, -1]] = np.maximum(GAP_STEPS * self.held_s[[0, -1]], SHORTEST_GAP_S)
        missing = after_s - before_s > slack_s
        gaps = list(map(Gap, before_s[missing], after_s[missing], itertools.repeat(MISSING)))
        breaks = np.flatnonzero((np.diff(self.statuses) != 0) | missing[1:-1]) + 1
        for first, stop in itertools.pairwise([0, *breaks, len(ends_s)]):
            if (status := STATUSES[int(self.statuses[first])]) != "ok":
                gaps.append(Gap(self.times_s[first], ends_s[stop - 1], status))
        return sorted(gaps)


class _Columns:
    """One source's rows, packed: a month of them would not fit as objects."""

    def __init__(self) -> None:
        self.fixed = array("d")
        self.counts: dict[str, array[float]] = {}
        self.rows = 0

    def add(self, row: Row, timestamp: datetime) -> None:
        offset_s = (timestamp.utcoffset() or timedelta()).total_seconds()
        self.fixed.extend((timestamp.timestamp(), offset_s, STATUSES.index(row.status)))
        counts = {WHOLE: row.count, **row.zones}
        for zone in counts:
            if zone not in self.counts:
                self.counts[zone] = array("d", [math.nan]) * self.rows
        for zone, column in self.counts.items():
            column.append(counts.get(zone, math.nan) if row.status == "ok" else math.nan)
        self.rows += 1


def read_records(paths: Sequence[Path]) -> list[Record]:
    by_source: dict[str, _Columns] = collections.defaultdict(_Columns)
    for path in paths:
        for row in read_rows(path):
            if row.timestamp is None:
                raise InputError(
                    f"{path}: frame {row.frame} of {row.source} has no timestamp, and a report "
                    "goes by the clock. Count it again with --start or --time_from_name."
                )
            by_source[row.source].add(row, row.timestamp)
    if not by_source:
        raise InputError(f"{paths[0]}: has no rows. Give a CSV with counts in it.")
    by_camera: dict[str, dict[str, _Columns]] = collections.defaultdict(dict)
    for source, columns in by_source.items():
        by_camera[camera_of(source)][source] = columns
    return [_record(camera, by_camera[camera]) for camera in natsorted(by_camera)]


def _record(camera: str, sources: dict[str, _Columns]) -> Record:
    parts = list(sources.values())
    tables = [np.reshape(part.fixed, (-1, 3)) for part in parts]
    times_s, offsets_s, statuses = np.concatenate(tables).T
    usual_s = _step_s(times_s) or 1
    steps_s = np.concatenate([np.full(len(t), _step_s(t[:, 0]) or usual_s) for t in tables])
    times_s, order = np.unique(times_s, return_index=True)  # A row given twice counts once.
    steps_s, waits_s = steps_s[order], np.diff(times_s, append=math.inf)
    held_s = np.where(waits_s > np.maximum(GAP_STEPS * steps_s, SHORTEST_GAP_S), steps_s, waits_s)
    counts = {
        zone: np.concatenate([p.counts.get(zone, np.full(p.rows, math.nan)) for p in parts])[order]
        for zone in dict.fromkeys(zone for part in parts for zone in part.counts)
    }
    seen = {zone: values for zone, values in counts.items() if not np.isnan(values).all()}
    return Record(camera, times_s, offsets_s[order], held_s, statuses[order], seen, list(sources))


def _step_s(times_s: np.ndarray) -> float | None:
    waits_s = np.diff(np.unique(times_s))
    return float(np.quantile(waits_s, 0.5, method="lower")) if waits_s.size else None
