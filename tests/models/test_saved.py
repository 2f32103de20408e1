import json

import jax
import numpy as np
import pytest

from lstn_jax import InputError, load_model
from lstn_jax.models.lstn import Lstn, initial_variables
from lstn_jax.models.saved import Model, read_model, save_model


@pytest.fixture(scope="module")
def model():
    module = Lstn("light", (1, 2))
    return Model(module, initial_variables(module, 0), (48, 64), np.eye(6, 8, dtype=bool))


@pytest.fixture
def folder(model, tmp_path):
    save_model(model, tmp_path / "run" / "model")
    return tmp_path / "run" / "model"


def test_a_model_loads_whole_from_its_run_and_after_being_moved(model, folder, tmp_path):
    module, variables = load_model(folder.parent)
    assert module == model.module
    jax.tree.map(np.testing.assert_array_equal, variables, model.variables)
    moved = read_model(folder.rename(tmp_path / "elsewhere"))
    assert moved.working_hw == (48, 64)
    np.testing.assert_array_equal(moved.roi, model.roi)


def test_a_newer_format_is_refused_by_name(folder):
    description = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps({**description, "format_version": 7}))
    with pytest.raises(InputError, match="format version 7"):
        read_model(folder)


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors"])
@pytest.mark.parametrize("damage", [lambda data: data[:100], lambda data: data[:-4] + b"oops"])
def test_a_damaged_model_never_counts(folder, name, damage):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        read_model(folder)


def test_a_mistyped_model_is_named_and_not_created(tmp_path):
    with pytest.raises(InputError, match="typo: no model"):
        read_model(tmp_path / "typo")
    assert not list(tmp_path.iterdir())
