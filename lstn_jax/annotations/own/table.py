"""Tables as spreadsheets save them: any delimiter, column order and title."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from lstn_jax.annotations.own.marks import damaged, read_text
from lstn_jax.errors import InputError

DELIMITERS = ",;\t| "
MOST_TITLE_LINES = 50


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str
    header: list[str]
    header_line: int
    columns: dict[str, int]
    body: str

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not empty, with its line. It has a cell for each known column."""
        least = max(self.columns.values()) + 1
        most = max(index for index, name in enumerate(self.header) if name.strip()) + 1
        reader = csv.reader(
            io.StringIO(self.body), delimiter=self.delimiter, skipinitialspace=True, strict=True
        )
        line = self.header_line + 1
        try:
            for cells in reader:
                if "".join(cells).strip() and cells != self.header:
                    if len(cells) < least or "".join(cells[most:]).strip():
                        raise InputError(
                            f"{self.path}: line {line}: {self.delimiter.join(cells)!r:.60} has "
                            f"{len(cells)} cells, and the header has {most}. Correct the row; "
                            "with decimal commas, separate the cells by semicolons."
                        )
                    yield line, cells
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            raise damaged(f"{self.path}: line {line}", error) from error


def find_table(
    path: Path,
    spellings: Mapping[str, Collection[str]],
    suffices: Callable[[Collection[str]], bool],
) -> Table | None:
    """The table under the first line whose known columns suffice.

    `spellings` gives each column's names, in lower case and with letters and digits only.
    """
    known = {spelling: name for name, options in spellings.items() for spelling in options}
    text = io.StringIO(read_text(path))
    above: list[str] = []
    for line in itertools.islice(text, MOST_TITLE_LINES + 1):
        for delimiter in DELIMITERS:
            header = _cells(line, delimiter)
            names = [known.get(_plain(cell), "") for cell in header]
            # With spaces, a title such as "Head x y positions" would pass for a header.
            if suffices(names) and (delimiter != " " or all(names)):
                columns = {name: index for index, name in enumerate(names) if name}
                table = Table(path, delimiter, header, len(above) + 1, columns, text.read())
                _check_header(table, names, above)
                return table
        above.append(line)
    return None


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def _plain(name: str) -> str:
    """`Frame ID` gives `frameid`, and `X (px)` gives `x`."""
    return re.sub(r"[(\[].*|[\W_]", "", name.casefold())


def _check_header(table: Table, names: list[str], above: list[str]) -> None:
    for name, last in table.columns.items():
        if (first := names.index(name)) != last:
            raise InputError(
                f"{table.path}: line {table.header_line}: both {table.header[first]!r} and "
                f"{table.header[last]!r} could be the column {name}. Rename or remove one."
            )
    for line, text in enumerate(above, start=1):
        cells = _cells(text, table.delimiter)
        if sum(bool(re.fullmatch(r"-?[\d.,]+", cell.strip())) for cell in cells) >= 2:
            raise InputError(
                f"{table.path}: line {line}: {text.strip()!r:.60} looks like a row, but is above "
                f"the header on line {table.header_line}. Move the header up, or remove the line."
            )
