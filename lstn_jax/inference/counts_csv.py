"""The counts CSV: writing it, reading it back, and going on with it."""

import contextlib
import csv
import math
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from lstn_jax.errors import InputError

COLUMNS = ("source", "frame", "time_s", "timestamp", "status", "count")
STATUSES = ("ok", "blank", "frozen")
FORMULA = re.compile(r"'*\s*[=+\-@]")
LONGEST_LINE = 1 << 16


@dataclass(frozen=True, slots=True)
class Row:
    """`zones` holds only those that apply to the source."""

    source: str
    frame: int
    time_s: float | None
    timestamp: datetime | None
    status: str
    count: float
    zones: Mapping[str, float]


def as_text(name: str) -> str:
    """A spreadsheet would run a name like `=1+1` as a formula."""
    return f"'{name}" if FORMULA.match(name) else name


def _from_text(cell: str) -> str:
    return cell.removeprefix("'") if FORMULA.match(cell) else cell


@contextlib.contextmanager
def csv_writer(
    path: Path | None, header: Sequence[str], *, append: bool = False
) -> Iterator[Callable[[Sequence[Sequence[object]]], None]]:
    """Yields a function that writes rows through to the file, or to standard output."""
    with contextlib.ExitStack() as stack:
        file = sys.stdout
        if path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            mode = "a" if append else "w"
            file = stack.enter_context(path.open(mode, encoding="utf-8", newline=""))
        writer = csv.writer(file, lineterminator="\n")

        def write(rows: Sequence[Sequence[object]]) -> None:
            writer.writerows(rows)
            file.flush()

        if not (append and file.tell()):
            write([[as_text(name) for name in header]])
        yield write


def cells(row: Row, zone_names: Sequence[str]) -> list[object]:
    return [
        as_text(row.source),
        row.frame,
        "" if row.time_s is None else f"{row.time_s:.3f}",
        row.timestamp.isoformat(timespec="milliseconds") if row.timestamp else "",
        row.status,
        f"{row.count:.4f}",
        *(f"{row.zones[name]:.4f}" if name in row.zones else "" for name in zone_names),
    ]


def read_rows(path: Path) -> Iterator[Row]:
    """Also after a spreadsheet saved it with a byte-order mark, semicolons or decimal commas."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            first_line = file.readline(LONGEST_LINE)
            for delimiter in ",;\t":
                header = [
                    cell.strip() for cell in next(csv.reader([first_line], delimiter=delimiter))
                ]
                if set(COLUMNS) <= set(header):
                    break
            else:
                raise InputError(
                    f"{path}: its first line is {first_line.strip()[:80]!r}, and must name the "
                    f"columns {', '.join(COLUMNS)}. Give a CSV that `lstn count` wrote."
                )
            reader = csv.reader(file, delimiter=delimiter)
            for line in reader:
                line = [cell.strip() for cell in line]
                if any(line) and line != header:  # Files joined end to end repeat it.
                    try:
                        yield _row(header, line)
                    except ValueError as error:
                        raise InputError(
                            f"{path}: line {reader.line_num + 1}: {error}. Mend or delete the line."
                        ) from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise InputError(f"{path}: is not a UTF-8 CSV ({error}). Save it as one.") from error


def _row(header: Sequence[str], line: Sequence[str]) -> Row:
    if len(line) != len(header):
        raise ValueError(f"has {len(line)} cells, not {len(header)}")
    row = dict(zip(header, line, strict=True))

    def number(column: str) -> float:
        with contextlib.suppress(ValueError):
            if 0 <= (value := float(row[column].replace(",", "."))) < math.inf:
                return value
        raise ValueError(f"{column} is {row[column]!r}, not a number from 0 up")

    if row["status"] not in STATUSES:
        raise ValueError(f"status is {row['status']!r}, not one of {', '.join(STATUSES)}")
    return Row(
        source=_from_text(row["source"]),
        frame=int(number("frame")),
        time_s=number("time_s") if row["time_s"] else None,
        timestamp=_timestamp(row["timestamp"]) if row["timestamp"] else None,
        status=row["status"],
        count=number("count"),
        zones={_from_text(name): number(name) for name in row if name not in COLUMNS and row[name]},
    )


def _timestamp(text: str) -> datetime:
    with contextlib.suppress(ValueError):
        if (timestamp := datetime.fromisoformat(text)).tzinfo:
            return timestamp
    raise ValueError(f"timestamp is {text!r}, not a time like 2025-03-01T09:00:00+01:00")


def prepare_to_resume(path: Path, zone_names: Sequence[str]) -> dict[str, Row]:
    """Drops a last line that a crash cut short, and gives the last row of each source."""
    if not path.is_file() or not path.stat().st_size:
        return {}
    header = [as_text(name) for name in (*COLUMNS, *zone_names)]
    with path.open("r+b") as file:
        first_line = file.readline(LONGEST_LINE).decode("utf-8-sig", errors="replace")
        if next(csv.reader(first_line.splitlines())) != header:
            raise InputError(
                f"{path}: its columns are {first_line.strip()[:200]!r}, not {','.join(header)!r}. "
                "Resume with the same --zones, or write another file."
            )
        tail_at = file.seek(max(0, file.seek(0, os.SEEK_END) - LONGEST_LINE))
        tail = file.read()
        if not tail.endswith(b"\n"):
            file.truncate(tail_at + tail.rfind(b"\n") + 1)
    return {row.source: row for row in read_rows(path)} if path.stat().st_size else {}
