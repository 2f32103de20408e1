import os
import shutil
import tempfile
from pathlib import Path

import pytest

from lstn_jax import runtime

DEVICES = 8

# At import, since a subfolder's conftest imports JAX before any hook runs; and through the
# environment, so that subprocesses agree.
CACHE = tempfile.mkdtemp(prefix="lstn-tests-")
os.environ.update(
    LSTN_CACHE=CACHE,
    JAX_PLATFORMS="cpu",
    JAX_NUM_CPU_DEVICES=str(DEVICES),
    JAX_DISABLE_MOST_OPTIMIZATIONS="1",  # The inputs are tiny, so compiling is most of the time.
    HF_HOME=str(Path(CACHE) / "hub"),
    HF_HUB_OFFLINE="1",
)
runtime.cache_compiled_code()


def pytest_unconfigure():
    shutil.rmtree(CACHE, ignore_errors=True)


@pytest.fixture(scope="session")
def real_data():
    if "LSTN_TEST_DATA" not in os.environ:
        pytest.skip("LSTN_TEST_DATA does not name a folder of real datasets")
    return Path(os.environ["LSTN_TEST_DATA"])
