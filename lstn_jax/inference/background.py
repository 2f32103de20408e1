"""Running generators in threads of their own."""

import queue
import threading
import time
from collections.abc import Generator, Iterable, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")

POLL_S = 0.05
# A thread that waits for a dead camera cannot be woken, and is left behind after this long.
PATIENCE_S = 2


def in_background(sources: Sequence[Iterable[Item]], ahead: int) -> Generator[Item, None, None]:
    """The items of all sources as they come, at most `ahead` early. An error comes in its turn."""
    ready: queue.Queue[tuple[str, Any]] = queue.Queue(ahead)
    stopped = threading.Event()

    def offer(kind: str, value: object) -> bool:
        while not stopped.is_set():
            try:
                ready.put((kind, value), timeout=POLL_S)
            except queue.Full:
                continue
            return True
        return False

    def work(source: Iterable[Item]) -> None:
        try:
            if all(offer("item", item) for item in source):
                offer("end", None)
        except Exception as error:
            offer("error", error)
        finally:
            if isinstance(source, Generator):
                source.close()

    threads = [threading.Thread(target=work, args=[source], daemon=True) for source in sources]
    for thread in threads:
        thread.start()
    try:
        running = len(threads)
        while running:
            kind, value = ready.get()
            if kind == "error":
                raise value
            if kind == "end":
                running -= 1
            else:
                yield value
    finally:
        stopped.set()
        # Python can crash if it exits while a thread is inside XLA or FFmpeg.
        deadline = time.monotonic() + PATIENCE_S
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
