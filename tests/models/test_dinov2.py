import functools
import itertools
import os

import jax
import numpy as np
import pytest

from lstn_jax.models import dinov2
from lstn_jax.models.layers import Mode, space_to_depth


@pytest.mark.parametrize("size_hw", [(64, 256), (264, 480), (360, 640), (488, 8)])
def test_tiles_put_each_cell_where_it_belongs(monkeypatch, size_hw):
    class Cells(dinov2.Dinov2):
        def setup(self):
            self.encoder = lambda tiles, _: tiles
            self.head = lambda tiles, _: space_to_depth(tiles, 8).mean(axis=3)

    monkeypatch.setattr(dinov2, "standardise", lambda frames, dtype: frames.astype(dtype))
    frames = np.random.default_rng(0).integers(0, 256, (2, *size_hw, 3), np.uint8)
    expected = frames.reshape(2, size_hw[0] // 8, 8, -1, 24).mean(axis=(2, 4))
    np.testing.assert_allclose(jax.jit(Cells().apply)({}, frames), expected, rtol=1e-5)


@pytest.fixture
def tuned(monkeypatch):
    """Two blocks, with random weights and changes: its function of them, and they."""
    monkeypatch.setattr(dinov2, "READ_LAYERS", (2,))
    monkeypatch.setattr(dinov2, "DEPTH", 2)
    rng, encode = (
        np.random.default_rng(0),
        functools.partial(dinov2.Dinov2().apply, method="encode"),
    )
    tile = rng.integers(0, 256, (1, 256, 256, 3), np.uint8)
    shapes = jax.eval_shape(dinov2.Dinov2().init, jax.random.key(0), tile)["params"]
    weights = jax.tree.map(lambda x: rng.normal(0, 0.1, x.shape).astype("f"), shapes)
    return lambda weights, *mode: encode({"params": weights}, tile, *mode), weights


def test_tuning_is_the_same_as_adding_its_products_to_the_publishers_matrices(tuned):
    encode, weights = tuned
    features, changes = encode(weights), weights.pop("trunk")
    assert np.abs(encode(weights) - features).mean() > 0.01
    for block, name in itertools.product((1, 2), dinov2.MATRICES):
        product = changes[f"{name}{block}_down"] @ changes[f"{name}{block}_up"]
        weights["encoder"][f"block{block}"][name]["kernel"] += product
    np.testing.assert_allclose(encode(weights), features, atol=1e-4)


def test_fixed_blocks_are_not_tuned(tuned):
    encode, weights = tuned
    slopes = jax.jit(jax.grad(lambda w: encode(w, Mode(fixed_layers=1))[..., 0].sum()))(weights)
    moved = {name for name, slope in slopes["trunk"].items() if np.any(slope)}
    assert moved == {name for name in weights["trunk"] if "2_" in name}


@pytest.mark.skipif("LSTN_TEST_DINOV2" not in os.environ, reason="it names the publisher's file")
def test_the_encoder_matches_the_publishers_own():
    from safetensors.numpy import load_file

    from lstn_jax.models.pretrained import DINOV2

    parameters = DINOV2.convert(load_file(os.environ["LSTN_TEST_DINOV2"]))
    tile = np.random.default_rng(0).normal(size=(1, 256, 256, 3)).astype(np.float32)
    features = jax.jit(dinov2.Encoder().apply)({"params": parameters}, tile, [{}] * 9)
    features = features.reshape(256, -1)
    # From `transformers.Dinov2Model`, on the tile shrunk by area to 224.
    expected = [[0.1576, 0.929], [-0.0946, 0.5507], [-0.7213, 0.6413]]
    np.testing.assert_allclose(features[::100, ::500], expected, atol=1e-3)
