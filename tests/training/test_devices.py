import os
import subprocess
import sys

import jax
import pytest

from lstn_jax.training.devices import devices_for

SPLIT = """
import jax
from lstn_jax.training import devices
devices.usable_cores = lambda: 6
devices.split_cpu()
print(jax.device_count())
"""


@pytest.mark.parametrize(
    ("chosen", "count"),
    [
        ({}, 6),
        ({"JAX_NUM_CPU_DEVICES": "1"}, 1),
        ({"XLA_FLAGS": "--xla_force_host_platform_device_count=3"}, 3),
    ],
)
def test_each_core_is_a_device_unless_the_user_chose_a_number(chosen, count, monkeypatch):
    monkeypatch.delenv("JAX_NUM_CPU_DEVICES")
    assert (
        int(subprocess.check_output([sys.executable, "-c", SPLIT], env=os.environ | chosen))
        == count
    )


def test_only_a_lone_cpu_leaves_devices_idle_rather_than_pad(monkeypatch):
    assert [devices_for(batch) for batch in (1, 5, 8, 11, 12, 16)] == [1, 5, 8, 1, 6, 8]
    with monkeypatch.context() as patch:
        patch.setattr(jax, "process_count", lambda: 2)
        assert devices_for(5) == 8
    monkeypatch.setattr(jax, "default_backend", lambda: "tpu")
    assert devices_for(5) == 8
