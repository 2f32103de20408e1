"""Work in threads, for code that releases the interpreter: decoding, resizing, hashing."""

import collections
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], *, most_threads: int = 32
) -> Iterator[Result]:
    """`map` on every core, in order. Unlike `Executor.map`, it holds few results at a time."""
    threads = min(usable_cores(), most_threads)
    pool = ThreadPoolExecutor(threads)
    pending: collections.deque[Future[Result]] = collections.deque()

    def submitted() -> Iterator[Future[Result]]:
        try:
            yield from (pool.submit(function, item) for item in items)
        except Exception as error:  # It comes in its turn, after the results before it.
            failed: Future[Result] = Future()
            failed.set_exception(error)
            yield failed

    try:
        for future in submitted():
            pending.append(future)
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
