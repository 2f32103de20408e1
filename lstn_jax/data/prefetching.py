"""Making batches ahead of the step that takes them."""

import multiprocessing
import os
import shutil
import signal
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import grain

from lstn_jax.parallel import usable_cores

MOST_THREADS, MOST_PROCESSES = 16, 8
LEAST_STEPS = 1000  # Fewer do not repay the seconds that processes take to start.
SHARED_MEMORY, LEAST_SHARED_BYTES = Path("/dev/shm"), 2**30  # A container may have only 64 MB.
SMALL_BYTES = 2**18  # Such an array goes faster through a pipe.


def worker_processes(steps: int) -> int:
    """How many an accelerator needs. Threads share one interpreter, and cannot keep up with it."""
    room = SHARED_MEMORY.is_dir() and shutil.disk_usage(SHARED_MEMORY).free
    spare = min(MOST_PROCESSES, usable_cores() - 2)
    return spare if spare > 1 and steps >= LEAST_STEPS and room >= LEAST_SHARED_BYTES else 0


def prefetched(
    batches: grain.MapDataset, to_devices: Callable[[Any], Any], processes: int
) -> grain.DatasetIterator:
    """In order. With no processes, threads do the work."""
    if not processes:
        threads = min(MOST_THREADS, max(1, usable_cores() - 1))
        options = grain.ReadOptions(num_threads=threads, prefetch_buffer_size=threads + 2)
        return iter(batches.map(to_devices).to_iter_dataset(options))
    in_turn = grain.experimental.WithOptionsIterDataset(
        batches.to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)),
        grain.experimental.DatasetOptions(min_shm_size=SMALL_BYTES),
    )
    made = in_turn.mp_prefetch(grain.MultiprocessingOptions(processes), _start_worker)
    moved = made.map(to_devices)
    return iter(grain.experimental.ThreadPrefetchIterDataset(moved, prefetch_buffer_size=3))


def _start_worker(_index: int, _workers: int) -> None:
    cv2.setNumThreads(0)
    # Ctrl-C reaches every process, but the trainer must finish its step and save.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
