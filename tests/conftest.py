import os
import shutil
import tempfile
from pathlib import Path

import pytest

from lstn_jax import runtime

DEVICES = 8


def pytest_configure(config):
    """Before JAX is imported, and through the environment, so that subprocesses agree."""
    cache = tempfile.mkdtemp(prefix="lstn-tests-")
    config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))
    os.environ.update(
        LSTN_CACHE=cache,
        JAX_PLATFORMS="cpu",
        JAX_NUM_CPU_DEVICES=str(DEVICES),
        HF_HOME=str(Path(cache) / "hub"),
        HF_HUB_OFFLINE="1",
    )
    runtime.cache_compiled_code()


@pytest.fixture(scope="session")
def real_data():
    if "LSTN_TEST_DATA" not in os.environ:
        pytest.skip("LSTN_TEST_DATA does not name a folder of real datasets")
    return Path(os.environ["LSTN_TEST_DATA"])
