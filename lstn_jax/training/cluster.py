"""Several hosts as one run. On one host, each function here does the plain thing.

The leader alone touches the run's folder and tells the others what it found, so they need no shared
disk and cannot disagree. All hosts must make the same calls here, in the same order.
"""

import contextlib
import json
import os
import re
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import jax
import numpy as np
from absl import logging
from flax.serialization import msgpack_restore, msgpack_serialize
from jax.experimental import multihost_utils

from lstn_jax.errors import InputError
from lstn_jax.settings import flatten

SECONDS_TO_JOIN = 300
SECONDS_OF_SILENCE = 100  # JAX then takes a host for lost, and ends the others.
SECONDS_TO_LEAVE = 5
LOOPBACK = ("127.", "localhost:", "[::1]:")
BROKEN_LINK = re.compile("Gloo|NCCL|UNAVAILABLE|DEADLINE_EXCEEDED")

Plain = TypeVar("Plain")  # Dicts, lists, strings, numbers, None and numeric arrays: no pickle.


@contextlib.contextmanager
def joined(
    *, detect: str | None, coordinator: str | None, hosts: int | None, host_index: int | None
) -> Iterator[None]:
    """For a whole process that has not used JAX yet. `detect` names the one scheduler to ask."""
    # It would swallow SIGTERM outside the training loop.
    jax.config.update("jax_enable_preemption_service", False)
    private = coordinator and coordinator.startswith(LOOPBACK)  # JAX would bind every interface.
    try:
        jax.distributed.initialize(
            coordinator,
            hosts,
            host_index,
            cluster_detection_method=detect or "deactivate",
            coordinator_bind_address=coordinator if private else None,
            initialization_timeout=SECONDS_TO_JOIN,
            heartbeat_timeout_seconds=SECONDS_OF_SILENCE,
        )
    except (KeyError, ValueError, RuntimeError) as error:
        flag = f"--cluster={detect}" if detect else f"--coordinator={coordinator}"
        raise InputError(
            f"{flag}: cannot join the other hosts ({error}). See docs/clusters.md for the launch."
        ) from error
    try:
        role = "writes the run" if is_leader() else "follows host 0"
        host = f"Host {jax.process_index()} of {jax.process_count()}"
        logging.info("%s, %s, %s.", host, socket.gethostname(), role)
        yield
    except BaseException as error:
        _leave_soon(error)
        if isinstance(error, ValueError | RuntimeError) and BROKEN_LINK.search(str(error)):
            raise InputError(
                "Another host was lost, so training stopped; its own output may say why. The last "
                "checkpoint is kept: run the same command on every host to resume."
            ) from error
        raise


def _leave_soon(error: BaseException) -> None:
    """At exit JAX waits five minutes for the other hosts, which may be dead or waiting for us."""
    code = error.code if isinstance(error, SystemExit) else 2
    timer = threading.Timer(SECONDS_TO_LEAVE, os._exit, [code])
    timer.daemon = True
    timer.start()


def is_leader() -> bool:
    return jax.process_index() == 0


def on_leader(action: Callable[[], Plain]) -> Plain:
    """Runs it on the leader alone. Every host gets its result, or its error."""
    if jax.process_count() == 1:
        return action()
    outcome: dict[str, Any] = {}
    if is_leader():
        try:
            outcome["result"] = action()
        except (InputError, OSError) as error:
            outcome["error"] = f"On host 0: {error}"
    message = msgpack_serialize(outcome)
    size = greatest(len(message))[0]
    words = multihost_utils.broadcast_one_to_all(_words(message, size))
    if not is_leader():  # It keeps its own, in which dicts are still in their order.
        outcome = msgpack_restore(words.tobytes()[:size])
    if "error" in outcome:
        raise InputError(outcome["error"])
    return outcome["result"]


def from_each(value: Plain) -> list[Plain]:
    """Every host's value, in their order."""
    if jax.process_count() == 1:
        return [value]
    message = msgpack_serialize({"value": value})
    sizes = multihost_utils.process_allgather(np.array([len(message)]))[:, 0]
    rows = multihost_utils.process_allgather(_words(message, int(sizes.max())))
    return [
        msgpack_restore(row.tobytes()[:size])["value"]
        for row, size in zip(rows, sizes, strict=True)
    ]


def greatest(*numbers: int) -> list[int]:
    """Each number's greatest over the hosts."""
    if jax.process_count() == 1:
        return list(numbers)
    return multihost_utils.process_allgather(np.array(numbers, np.int32)).max(axis=0).tolist()


def _words(message: bytes, size: int) -> np.ndarray:
    """Padded to one of few lengths, since each length is compiled."""
    return np.frombuffer(message.ljust(max(2**16, 2 ** size.bit_length()), b"\0"), np.uint32)


def require_alike(settings: dict[str, Any]) -> None:
    """Hosts that differ would mix two experiments, or wait for each other for ever."""
    own = json.dumps(flatten({**settings, "devices": jax.local_device_count()}))
    first, *others = map(json.loads, from_each(own))
    differences = [
        f"  {name}: {first.get(name)!r} on host 0, {other.get(name)!r} on host {host}"
        for host, other in enumerate(others, start=1)
        for name in {**first, **other}
        if first.get(name) != other.get(name)
    ]
    if differences:
        raise InputError(
            "The hosts differ.\n"
            + "\n".join(differences)
            + "\nGive each the same command, data and number of devices."
        )
