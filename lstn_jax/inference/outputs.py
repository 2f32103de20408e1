"""The files of a count. Each is a context manager that yields a function to feed it frames."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from lstn_jax.inference.counts_csv import COLUMNS, as_text, cells, csv_writer
from lstn_jax.inference.heads import head_positions
from lstn_jax.inference.job import Counted

Feed = Callable[[Counted], None]
Output = contextlib.AbstractContextManager[Feed]


def feed_outputs(frames: Iterable[Counted], outputs: Sequence[Output]) -> None:
    """Opens them at the first frame, and finishes them whatever ends the frames."""
    stack = contextlib.ExitStack()
    feeds: list[Feed] = []
    try:
        for counted in frames:
            feeds = feeds or [stack.enter_context(output) for output in outputs]
            for feed in feeds:
                feed(counted)
    finally:
        stack.close()  # Unlike `with`, as after success: what was counted so far is kept.


@contextlib.contextmanager
def counts_output(path: Path | None, zone_names: Sequence[str], *, append: bool) -> Iterator[Feed]:
    with csv_writer(path, [*COLUMNS, *zone_names], append=append) as write:
        yield lambda counted: write([cells(counted.row, zone_names)])


@contextlib.contextmanager
def heads_output(path: Path) -> Iterator[Feed]:
    with csv_writer(path, ["source", "frame", "x", "y"]) as write:

        def feed(counted: Counted) -> None:
            heads_xy = head_positions(counted.result.density, counted.result.frame_hw)
            points = [(f"{x:.1f}", f"{y:.1f}") for x, y in heads_xy] or [("", "")]
            write([(as_text(counted.row.source), counted.row.frame, *xy) for xy in points])

        yield feed
