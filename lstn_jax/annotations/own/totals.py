"""CSV with the number of people in a few frames: `frame,count`."""

from pathlib import Path

from lstn_jax.annotations.own.marks import whole_number
from lstn_jax.annotations.own.points_csv import SPELLINGS, frame_number
from lstn_jax.annotations.own.table import find_table
from lstn_jax.errors import InputError

MOST_TOTALS = 200
COLUMNS = {"frame": SPELLINGS["frame"], "count": ("count", "people", "persons", "total")}


def read_totals(path: Path, frames: int) -> dict[int, int]:
    """By frame, for a source of this many. A row with an empty count is not counted yet."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Give a CSV with the columns frame,count.")
    table = find_table(path, COLUMNS, lambda names: set(COLUMNS) <= set(names))
    if table is None:
        raise InputError(f"{path}: has no header. Save it as UTF-8 CSV, starting with: frame,count")
    totals: dict[int, int] = {}
    for line, cells in table.rows():
        frame, count = (cells[table.columns[name]].strip() for name in COLUMNS)
        if not count:
            continue
        try:
            index, people = frame_number(frame), whole_number(count, "the count")
            if count.endswith((".000", ",000")):
                raise ValueError(f"the count {count!r} may have decimals or be thousands")
            if index >= frames:
                raise ValueError(f"frame {index} is past the source's last, {frames - 1}")
            if totals.setdefault(index, people) != people:
                raise ValueError(f"frame {index} has {people} people, and {totals[index]} above")
        except ValueError as error:
            raise InputError(f"{path}: line {line}: {error}. Correct the row.") from error
    if not any(totals.values()):
        raise InputError(f"{path}: counts nobody. Type the totals of a few frames with people.")
    if len(totals) > MOST_TOTALS:
        raise InputError(f"{path}: has {len(totals)} totals. Keep at most {MOST_TOTALS} of them.")
    return dict(sorted(totals.items()))
