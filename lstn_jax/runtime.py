"""Settings for the whole process. The command applies them; importing the package never does."""

import ctypes
import os
import platform

from lstn_jax.files import cache_folder

# From glibc's malloc.h.
M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8


def keep_freed_memory() -> None:
    """Has glibc reuse large blocks. By default XLA faults in each page of its buffers every call."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
        mallopt(M_ARENA_MAX, 1)  # The arenas of other threads map any block over 64 MiB anew.


def cache_compiled_code() -> None:
    """Takes effect if JAX is not yet imported, and gives way to the user's own settings."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache_folder() / "compiled"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
