"""Settings for the whole process. The command applies them; importing the package never does."""

import ctypes
import logging
import os
import platform
import sys
import threading
import time
from pathlib import Path

import absl.logging
from tqdm import tqdm

from lstn_jax.files import cache_folder

# From glibc's malloc.h.
M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8


def keep_freed_memory() -> None:
    """Has glibc reuse large blocks. Otherwise every call faults in XLA's buffers anew."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
        libc.mallopt(M_ARENA_MAX, 1)  # The arenas of other threads map any block over 64 MiB anew.
        threading.Thread(target=_return_stale_memory, args=[libc], daemon=True).start()


def _return_stale_memory(libc: ctypes.CDLL) -> None:
    """Now and then a freed block no longer fits, and would stay resident beside its successor."""

    def resident_pages() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1])

    needed = resident_pages()
    while True:
        time.sleep(0.5)
        if resident_pages() > 1.25 * needed:
            libc.malloc_trim(0)
            time.sleep(0.5)  # What comes straight back is needed, and must not be trimmed again.
            needed = resident_pages()


def cache_compiled_code() -> None:
    """Takes effect if JAX is not yet imported, and gives way to the user's own settings."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder() / "compiled"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def log_to_standard_error() -> None:
    """Shows our own messages, and only the errors of the libraries that share absl's logger."""
    package = str(Path(__file__).parent)
    handler = _AboveProgressBars()
    handler.addFilter(
        lambda entry: entry.pathname.startswith(package) or entry.levelno >= logging.ERROR
    )
    logger = absl.logging.get_absl_logger()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")  # Or each retry precedes our own message.


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)


def configure() -> None:
    # NumPy's products here are small, and its idle threads would spin on XLA's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    keep_freed_memory()
    cache_compiled_code()
    log_to_standard_error()
