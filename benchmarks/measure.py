"""Timing a call, and a whole command."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

LSTN = [sys.executable, "-m", "lstn_jax.main"]


def alone(function, *args):
    """In a fresh process, so that no other runtime's threads or memory are in the way."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def best_seconds(call, repeats=3, seconds_each=0.7):
    """For one call, after a first one to warm up: the best of a few means."""
    call()
    means = []
    for _ in range(repeats):
        start, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < seconds_each:
            call()
            calls += 1
        means.append(elapsed / calls)
    return min(means)


class Usage(NamedTuple):
    seconds: float
    busy_cores: float
    peak_mib: float


def run_command(command, **options):
    """From its start to its exit. Linux only, for the unit of peak memory."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Usage(seconds, (usage.ru_utime + usage.ru_stime) / seconds, usage.ru_maxrss / 1024)
