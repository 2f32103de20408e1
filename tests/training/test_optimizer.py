import numpy as np
import pytest

from lstn_jax.training.optimizer import make_optimizer


def test_muon_moves_a_kernel_along_weak_directions_as_far_as_along_strong_ones():
    rng = np.random.default_rng(0)
    left, _, right = np.linalg.svd(rng.normal(size=(36, 8)), full_matrices=False)
    matrix = left * np.geomspace(1, 0.03, 8) @ right
    gradients = {"kernel": matrix.reshape(3, 3, 4, 8).astype("f"), "bias": np.ones(8, "f")}
    optimizer = make_optimizer(
        steps=9,
        learning_rate=1,
        warmup_share=0,
        weight_decay=0,
        clip_norm=5,
        pretrained_rate=1,
        method="muon",
    )
    updates, _ = optimizer.update(gradients, optimizer.init(gradients), gradients)
    along = -np.diag(left.T @ np.reshape(updates["kernel"], (36, 8)) @ right.T)
    assert along.min() > 0.5 * along.max() > 0
    assert np.std(updates["kernel"]) == pytest.approx(0.2, rel=0.25)
    assert (updates["bias"] < 0).all()
