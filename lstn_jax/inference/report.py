"""Cameras' records as one HTML page that needs no other file and runs no script."""

import base64
import heapq
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from html import escape

from matplotlib.artist import Artist
from matplotlib.dates import date2num
from matplotlib.figure import Figure

from lstn_jax.errors import InputError
from lstn_jax.inference.axes import add_legend, date_axis
from lstn_jax.inference.occupancy import WHOLE, Gap, Period, Record
from lstn_jax.inference.zones import Zone

HOUR_S, DAY_S = 3600, 86_400
MOST_PERIODS, MOST_GAPS = 50_000, 200
NO_DATA = "\N{EN DASH}"

HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Occupancy</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; color: #1c2430; background: white;
  max-width: 70rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 2px solid }
img { width: 100% }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; print-color-adjust: exact }
th, td { padding: .2rem .7rem; text-align: right; white-space: nowrap;
  border-bottom: 1px solid #dde }
th:first-child { text-align: left }
tbody th { font-weight: normal }
.hours :is(th, td) { padding: .15rem .3rem; font-size: 12px; min-width: 1.7rem }
summary { cursor: pointer; margin: .5rem 0 }
</style>
<h1>Occupancy</h1>"""


class _Html(str):
    """Markup. Every other string is escaped on its way into the page."""


def _tag(name: str, *content: str, attributes: str = "") -> _Html:
    inside = "".join(part if isinstance(part, _Html) else escape(part) for part in content)
    return _Html(f"<{name}{attributes and ' '}{attributes}>{inside}</{name}>")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], attributes: str = "") -> _Html:
    """A cell is text, or a whole `td`."""

    def line(first: str, *others: str) -> _Html:
        cells = (cell if isinstance(cell, _Html) else _tag("td", cell) for cell in others)
        return _tag("tr", _tag("th", first), *cells)

    head = _tag("thead", _tag("tr", *(_tag("th", name) for name in header)))
    body = _tag("tbody", *(line(*row) for row in rows))
    return _tag("div", _tag("table", head, body, attributes=attributes))


def report_page(records: Sequence[Record], zones: Sequence[Zone], per_s: int) -> str:
    span_s = min(r.times_s[0] for r in records), max(r.end_s for r in records)
    note = (
        f"Counts are a model's estimates. Means are over the time with a picture; {NO_DATA} marks "
        "a time with none, which is not an empty one. Times are each camera's own."
    )
    parts = [HEAD, _tag("p", note)]
    for record in records:
        own = {z.name: z for z in zones if any(map(z.applies_to, record.sources))}
        parts += _camera(record, own, record.gaps(*span_s), per_s)
    return "\n".join(parts) + "\n</html>\n"


def _camera(
    record: Record, zones: dict[str, Zone], gaps: Sequence[Gap], per_s: int
) -> Iterator[str]:
    yield _tag("h2", record.camera)
    first, last = record.local(record.times_s[0]), record.local(record.end_s)
    seen_s = record.seconds_where(record.statuses == 0)
    span = (
        f"{_time(first)} to {_time(last)} (UTC{first:%z}), with a picture for {_duration(seen_s)}."
    )
    yield _tag("p", span)
    if record.counts:
        header = ("Zone", "Mean", "Peak", "Peak at", "Peak per m²", "Capacity", "Over capacity")
        yield _table(header, (_totals(record, name, zones.get(name)) for name in record.counts))
        periods = {name: record.periods(name, per_s) for name in record.counts}
        if len(periods[WHOLE]) > MOST_PERIODS:
            raise InputError(
                f"{record.camera}: --per gives {len(periods[WHOLE])} periods, over the limit of "
                f"{MOST_PERIODS}. Use a longer one."
            )
        yield _tag("h3", f"Mean for each {_duration(per_s)}")
        yield _chart(record, periods, zones, gaps, per_s)
        yield _tag(
            "details", _tag("summary", "As a table"), _period_table(periods, "%Y-%m-%d %H:%M:%S")
        )
        yield _tag("h3", "By day")
        days = {name: record.periods(name, DAY_S) for name in record.counts}
        yield _period_table(days, "%a %Y-%m-%d")
        yield _tag("h3", "By hour")
        for name in record.counts:
            hours = _hour_table(record.periods(name, HOUR_S))
            opened = "open" if name == WHOLE else ""
            yield _tag("details", _tag("summary", _label(name)), hours, attributes=opened)
    yield _tag("h3", "Gaps")
    yield from _gap_table(record, gaps)


def _totals(record: Record, name: str, zone: Zone | None) -> list[str]:
    peak, at = record.peak(name)
    cells = [_label(name), f"{record.mean(name):.1f}", f"{peak:.1f}", _time(at)]
    cells.append(f"{peak / zone.area_m2:.2f}" if zone and zone.area_m2 else "")
    if zone is None or zone.capacity is None:
        return [*cells, "", ""]
    over_s = record.seconds_where(record.counts[name] > zone.capacity)
    return [*cells, f"{zone.capacity:g}", _duration(over_s)]


def _period_table(periods: dict[str, list[Period]], time_format: str) -> _Html:
    by_start = [{period.start: period for period in column} for column in periods.values()]

    def row(start: datetime) -> list[str]:
        cells = [f"{start:{time_format}}"]
        for column in by_start:
            period = column.get(start)
            cells += [f"{period.mean:.1f}", f"{period.peak:.1f}"] if period else [NO_DATA] * 2
        return cells

    header = ["From", *(text for name in periods for text in (f"{_label(name)}: mean", "peak"))]
    return _table(header, (row(period.start) for period in periods[WHOLE]))


def _hour_table(hours: Sequence[Period]) -> _Html:
    means = {(hour.start.date(), hour.start.hour): hour.mean for hour in hours}
    fullest = max(*means.values(), 1)

    def cell(day: date, hour: int) -> str:
        if (mean := means.get((day, hour))) is None:
            return NO_DATA
        shade = f'style="background: rgb(40 130 230 / {0.7 * mean / fullest:.2f})"'
        return _tag("td", f"{mean:.1f}", attributes=shade)

    days = dict.fromkeys(day for day, _ in means)
    rows = ([f"{day:%a %Y-%m-%d}", *(cell(day, hour) for hour in range(24))] for day in days)
    return _table(["Mean", *(f"{hour:02}" for hour in range(24))], rows, 'class="hours"')


def _gap_table(record: Record, gaps: Sequence[Gap]) -> Iterator[str]:
    if not gaps:
        yield _tag("p", "None.")
        return
    total = f"{len(gaps)} in all, lasting {_duration(sum(g.end_s - g.start_s for g in gaps))}."
    yield _tag("p", total, f" These are the {MOST_GAPS} longest." if gaps[MOST_GAPS:] else "")
    rows = (
        [_time(record.local(start)), _time(record.local(end)), _duration(end - start), cause]
        for start, end, cause in _longest(gaps)
    )
    yield _table(("From", "To", "Length", "Cause"), rows)


def _longest(gaps: Sequence[Gap]) -> list[Gap]:
    return sorted(heapq.nlargest(MOST_GAPS, gaps, key=lambda gap: gap.end_s - gap.start_s))


def _chart(
    record: Record,
    periods: dict[str, list[Period]],
    zones: dict[str, Zone],
    gaps: Sequence[Gap],
    per_s: int,
) -> _Html:
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    axes = figure.add_subplot(ylabel="people")
    artists: dict[str, Artist] = {}
    for name, column in periods.items():
        times, means = _steps(column, timedelta(seconds=per_s))
        (line,) = axes.plot(date2num(times), means, linewidth=1.2)
        artists[_label(name)] = line
        if name in zones and (capacity := zones[name].capacity) is not None:
            artists[f"capacity of {name}"] = axes.axhline(capacity, color=line.get_color(), ls=":")
    for gap in _longest(gaps):
        start, end = (record.local(s).replace(tzinfo=None) for s in (gap.start_s, gap.end_s))
        artists["gap"] = axes.axvspan(date2num(start), date2num(end), color="0.88", linewidth=0)
    date_axis(axes, UTC)  # Which leaves times with no offset as they are.
    axes.set_ylim(bottom=0)
    add_legend(figure, artists)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg")
    data = base64.b64encode(svg.getvalue()).decode()
    return _Html(f'<img alt="The mean count over time" src="data:image/svg+xml;base64,{data}">')


def _steps(periods: Sequence[Period], length: timedelta) -> tuple[list[datetime], list[float]]:
    """A level for each period, with a break where one is missing."""
    times: list[datetime] = []
    means: list[float] = []
    for start, mean, _ in periods:
        if times and times[-1] != start:
            times.append(start)
            means.append(math.nan)
        times += [start, start + length]
        means += [mean, mean]
    return times, means


def _label(zone: str) -> str:
    return "Whole frame" if zone == WHOLE else zone


def _time(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S}"


def _duration(seconds: float) -> str:
    if seconds < 59.5:
        return f"{round(seconds, 1):g} s"
    left, parts = round(seconds), []
    for unit, length_s in (("d", DAY_S), ("h", HOUR_S), ("min", 60), ("s", 1)):
        number, left = divmod(left, length_s)
        parts += [f"{number} {unit}"] if number else []
    return " ".join(parts)
