"""Two pictures of a count: over time, and over the floor."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import matplotlib.dates
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lstn_jax.files import written_whole
from lstn_jax.inference.axes import add_legend, date_axis
from lstn_jax.inference.cameras import camera_of
from lstn_jax.inference.counts_csv import Row
from lstn_jax.inference.job import Counted
from lstn_jax.inference.outputs import Feed
from lstn_jax.inference.zones import Zone
from lstn_jax.ops.preprocessing import resize
from lstn_jax.video.frame import elapsed_s

MOST_POINTS = 10_000


@contextlib.contextmanager
def plot_output(path: Path, zones: Sequence[Zone]) -> Iterator[Feed]:
    """A long count is thinned to the peak of each run of rows, so that memory stays flat."""
    series: dict[str, list[Row]] = {}
    rows_seen: dict[str, int] = {}
    run_length, points = 1, 0

    def feed(counted: Counted) -> None:
        nonlocal run_length, points
        row = counted.row
        kept, seen = series.setdefault(row.source, []), rows_seen.get(row.source, 0)
        rows_seen[row.source] = seen + 1
        if seen % run_length:
            kept[-1] = _peak([kept[-1], row])
            return
        kept.append(row)
        points += 1
        if points > MOST_POINTS + len(series):
            for rows in series.values():
                rows[:] = [_peak(rows[start : start + 2]) for start in range(0, len(rows), 2)]
            run_length, points = 2 * run_length, sum(map(len, series.values()))

    yield feed
    if series:
        _save(_draw_plot(list(series.values()), zones), path)


def _peak(rows: Sequence[Row]) -> Row:
    return max(rows, key=lambda row: (row.status == "ok", row.count))


def _draw_plot(series: Sequence[Sequence[Row]], zones: Sequence[Zone]) -> Figure:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    axes = figure.add_subplot(ylabel="people")
    dated = all(rows[0].timestamp for rows in series)
    timed = all(rows[0].time_s is not None for rows in series)
    lines: dict[str, Line2D] = {}

    def draw(label: str, x: Sequence[float], y: np.ndarray) -> None:
        colour = lines[label].get_color() if label in lines else f"C{len(lines)}"
        (lines[label],) = axes.plot(x, y, color=colour, linewidth=1, marker="o" * (len(x) == 1))

    for rows in series:
        if dated:
            x = matplotlib.dates.date2num([row.timestamp for row in rows])
        else:
            x = [elapsed_s(row.frame, row.time_s if timed else None) for row in rows]
        ok = np.array([row.status == "ok" for row in rows])
        name = camera_of(rows[0].source) if dated else rows[0].source
        draw(name, x, np.where(ok, [row.count for row in rows], math.nan))
        for column in rows[0].zones:
            counts = [row.zones[column] for row in rows]
            draw(f"{name}: {column}", x, np.where(ok, counts, math.nan))
        axes.fill_between(x, 0, 1, where=~ok, color="0.88", transform=axes.get_xaxis_transform())
    for zone in zones:
        labels = [label for label in lines if label.endswith(f": {zone.name}")]
        if labels and zone.capacity is not None:
            colour = lines[labels[0]].get_color()
            lines[f"capacity of {zone.name}"] = axes.axhline(zone.capacity, color=colour, ls=":")

    if start := series[0][0].timestamp if dated else None:
        date_axis(axes, start.tzinfo)
        axes.set_xlabel(f"time (UTC{start:%z})")
    else:
        axes.set_xlabel("seconds" if timed else "frame")
    axes.set_ylim(bottom=0)
    add_legend(figure, lines)
    return figure


@contextlib.contextmanager
def dwell_output(path: Path) -> Iterator[Feed]:
    """The mean density over the mean picture, from which those who walked by have faded."""
    scene: np.ndarray = np.zeros(0)
    people: np.ndarray = np.zeros(0)
    frames = 0
    last: Counted | None = None

    def feed(counted: Counted) -> None:
        nonlocal scene, people, frames, last
        picture, density = counted.result.picture, counted.result.density
        assert picture is not None
        if last is None:
            scene, people = np.zeros(picture.shape), np.zeros(density.shape)
        last = counted
        if counted.row.status == "ok":
            scene += resize(picture, scene.shape[:2])
            people += resize(density, people.shape) * (density.size / people.size)
            frames += 1

    yield feed
    if last is None:
        return
    height, width = scene.shape[:2]
    figure = Figure(figsize=(10, min(14, 0.6 + 8.6 * height / width)), layout="constrained")
    axes = figure.add_subplot()
    extent = (0, width, height, 0)
    axes.imshow(scene.mean(axis=2) / max(1, frames), "gray", vmin=0, vmax=255, extent=extent)
    share = 100 * people / max(people.sum(), 1e-9)
    top = max(np.quantile(share, 0.998), 1e-9)
    opacity = (1.5 * np.sqrt(share / top) - 0.1).clip(0, 0.75)
    heat = axes.imshow(
        share, "turbo", vmin=0, vmax=top, alpha=opacity, extent=extent, interpolation="bilinear"
    )
    figure.colorbar(heat, shrink=0.8, label="% of people's time, in each cell")
    for placed in last.zones:
        axes.fill(*(placed.corners_xy * (width, height)).T, fill=False, edgecolor="white")
    title = f"Where people spent their time: {last.row.source}, {frames} frames"
    axes.set_title(title, parse_math=False)
    axes.axis(extent)
    axes.set_axis_off()
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with written_whole(path) as draft:
        figure.savefig(draft, format="png", dpi=110)
