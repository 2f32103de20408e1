import shutil

import pytest

from lstn_jax.data.generated.fdst_layout import write_fdst
from lstn_jax.models.lstn import REGRESSORS
from tests.training.runs import TINY, Tiny, train


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("FDST")
    write_fdst(folder, videos=5, frames=4, sizes_hw=((144, 256), (72, 128)))
    return folder


@pytest.fixture(scope="session")
def finished(data, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("runs") / "finished [1]"
    assert train(data, workdir) == 0
    return workdir


@pytest.fixture(scope="module")
def tiny(data, tmp_path_factory):
    """An unbroken run of the tiny regressor, which is known for the rest of the module."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(REGRESSORS, "tiny", Tiny)
        workdir = tmp_path_factory.mktemp("tiny")
        assert train(data, workdir, TINY) == 0
        yield workdir


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "moved")
