import csv
import io
from types import SimpleNamespace

import numpy as np
import pytest

from lstn_jax import CrowdCounter
from lstn_jax.inference.predictor import Predictor
from lstn_jax.main import main
from lstn_jax.models.lstn import Lstn, initial_variables
from lstn_jax.models.saved import Model, save_model
from tests.counting.footage import HW, white_squares


@pytest.fixture(scope="session")
def real_model(tmp_path_factory):
    module, folder = Lstn("light", (1, 2)), tmp_path_factory.mktemp("real") / "model"
    save_model(Model(module, initial_variables(module, seed=0), HW), folder)
    return folder


@pytest.fixture
def network_calls(monkeypatch):
    """Replaces the network with one that counts white squares, and lists what it is given."""
    calls = []

    def predict(_, frames):
        calls.append(frames.shape)
        return white_squares(frames)

    monkeypatch.setattr(Predictor, "__call__", predict)
    return calls


@pytest.fixture
def fake_model(tmp_path_factory, network_calls):
    def save(roi=None):
        folder = tmp_path_factory.mktemp("fake") / "model"
        save_model(Model(Lstn("light", (1, 2)), {"params": {"w": np.zeros(1)}}, HW, roi), folder)
        return folder

    return save


@pytest.fixture
def counter(fake_model):
    return CrowdCounter.load(fake_model())


@pytest.fixture
def count(fake_model, tmp_path, monkeypatch, capsys, caplog):
    """Runs `lstn count` in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    model = fake_model()

    def run(*flags):
        caplog.clear()
        code = main(["count", f"--model={model}", *map(str, flags)])
        out, err = capsys.readouterr()
        rows = list(csv.DictReader(io.StringIO(out)))
        return SimpleNamespace(code=code, out=out, err=err + caplog.text, rows=rows)

    return run
