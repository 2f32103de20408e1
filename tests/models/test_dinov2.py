import os

import jax
import numpy as np
import pytest

from lstn_jax.models import dinov2
from lstn_jax.models.layers import space_to_depth


@pytest.mark.parametrize("size_hw", [(64, 256), (264, 480), (360, 640), (488, 8)])
def test_tiles_put_each_cell_where_it_belongs(monkeypatch, size_hw):
    class Cells(dinov2.Dinov2):
        def setup(self):
            self.encoder = lambda tiles: tiles
            self.head = lambda tiles, _: space_to_depth(tiles, 8).mean(axis=3)

    monkeypatch.setattr(dinov2, "standardise", lambda frames, dtype: frames.astype(dtype))
    frames = np.random.default_rng(0).integers(0, 256, (2, *size_hw, 3), np.uint8)
    expected = frames.reshape(2, size_hw[0] // 8, 8, -1, 24).mean(axis=(2, 4))
    np.testing.assert_allclose(jax.jit(Cells().apply)({}, frames), expected, rtol=1e-5)


@pytest.mark.skipif("LSTN_TEST_DINOV2" not in os.environ, reason="it names the publisher's file")
def test_the_encoder_matches_the_publishers_own():
    from safetensors.numpy import load_file

    from lstn_jax.models.pretrained import DINOV2

    parameters = DINOV2.convert(load_file(os.environ["LSTN_TEST_DINOV2"]))
    tile = np.random.default_rng(0).normal(size=(1, 256, 256, 3)).astype(np.float32)
    features = jax.jit(dinov2.Encoder().apply)({"params": parameters}, tile).reshape(256, -1)
    # From `transformers.Dinov2Model`, on the tile shrunk by area to 224.
    expected = [[0.1576, 0.929], [-0.0946, 0.5507], [-0.7213, 0.6413]]
    np.testing.assert_allclose(features[::100, ::500], expected, atol=1e-3)
