"""What a release stored must open in every later one. Add an archive for each new format version.

Each holds a light model and a checkpoint of it, whose weights repeat so that they pack small.
"""

import tarfile
from pathlib import Path

import jax
import numpy as np
import optax
import pytest

from lstn_jax.inference.predictor import Predictor
from lstn_jax.models.saved import read_model
from lstn_jax.training.checkpoints import Checkpoints
from lstn_jax.training.optimizer import make_optimizer
from lstn_jax.training.step import Objective

FRAMES = (np.arange(48 * 64 * 3) % 251).astype(np.uint8).reshape(1, 48, 64, 3)
OPTIMIZER = make_optimizer(
    steps=9, learning_rate=1, warmup_share=0, weight_decay=0, clip_norm=5, pretrained_rate=1
)


@pytest.fixture(scope="module")
def version1(tmp_path_factory):
    folder = tmp_path_factory.mktemp("version1")
    with tarfile.open(Path(__file__).with_name("version1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


def test_a_version_1_model_counts_as_it_did(version1):
    model = read_model(version1)
    assert (model.working_hw, model.module.grid_hw, model.roi.sum()) == ((48, 64), (1, 2), 36)
    assert Predictor(model)(FRAMES).sum() == pytest.approx(43.1362, abs=1e-3)


def test_a_version_1_checkpoint_fits_todays_optimizer(version1):
    checkpoint = Checkpoints(version1 / "checkpoints").restore()
    jax.tree.map(
        np.testing.assert_array_equal, checkpoint.variables, read_model(version1).variables
    )
    today = jax.eval_shape(OPTIMIZER.init, Objective("poisson").trainable(checkpoint.variables))
    restored = jax.tree.structure(today).unflatten(checkpoint.optimizer)
    assert jax.tree.map(np.shape, restored) == jax.tree.map(np.shape, today)
    assert checkpoint.step == 3
    assert optax.tree.get(restored, "nu")["regressor/stem/conv/kernel"].mean() == 0.25
