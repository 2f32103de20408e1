"""Which devices share a batch.

XLA spreads a small network poorly over a CPU's cores. Each is far busier as a device of its own,
with its own part of the batch.
"""

import contextlib
import os

import jax

from lstn_jax.parallel import usable_cores

MOST_CPU_DEVICES = 8  # Each keeps its own weights and optimiser.


def split_cpu() -> None:
    """Makes a device of each core, unless the user has chosen a number or JAX has begun work."""
    by_flag = "xla_force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if jax.config.jax_num_cpu_devices < 0 and not by_flag:  # type: ignore[attr-defined]
        with contextlib.suppress(RuntimeError):
            jax.config.update("jax_num_cpu_devices", min(usable_cores(), MOST_CPU_DEVICES))


def devices_for(batch_size: int) -> int:
    """How many of this host's. A lone CPU pads no batch: its devices can use each other's cores."""
    available = jax.local_device_count()
    if jax.default_backend() != "cpu" or jax.process_count() > 1:
        return available
    return max(count for count in range(1, available + 1) if batch_size % count == 0)
