import jax
import numpy as np
import pytest
import scipy.special

from lstn_jax.ops.losses import poisson_and_counts, squared_error, warp_error
from lstn_jax.ops.metrics import count_errors
from lstn_jax.ops.similarity import block_similarity


def test_eq_3_is_half_the_squared_distance():
    assert squared_error(np.full((1, 2, 3), 3.0), np.ones((1, 2, 3))).tolist() == [12]


def test_eq_6_weighs_each_block_by_its_own_similarity():
    rng = np.random.default_rng(0)
    (warped, target), similarity = rng.random((2, 2, 4, 6)), rng.random((2, 2, 3))
    expected = np.zeros(2)
    for b, y, x in np.ndindex(warped.shape):
        expected[b] += similarity[b, y // 2, x // 2] * (warped[b, y, x] - target[b, y, x]) ** 2 / 2
    np.testing.assert_allclose(jax.jit(warp_error)(warped, target, similarity), expected, rtol=1e-5)


def test_eq_7_takes_the_mean_squared_difference_of_each_block():
    before = np.full((40, 60, 3), 200, np.uint8)
    after = before.copy()
    after[:20, 30:] = 170
    after[20:, :30] = 0  # Would wrap around in uint8.
    expected = [[1, np.exp(-0.5)], [np.exp(-(200**2) / 1800), 1]]
    weights = block_similarity(before, after, grid_hw=(2, 2), beta=30)
    np.testing.assert_allclose(weights, expected, rtol=1e-6)


def test_the_poisson_loss_is_the_deviance_plus_errors_of_local_counts():
    density, target = np.random.default_rng(0).random((2, 1, 10, 19))
    target[0, :3] = 0
    local = sum(
        abs((density - target)[0, y : y + size, x : x + size].sum())
        for size in (4, 8, 16)
        for y in range(0, 10, size)
        for x in range(0, 19, size)
    )
    expected = scipy.special.kl_div(target, density).sum() + local / 3
    assert jax.jit(poisson_and_counts)(density, target)[0] == pytest.approx(expected, rel=1e-4)


def test_eq_9_does_not_overflow_on_unsigned_counts():
    scores = count_errors(np.array([10, 24], np.uint8), np.array([13, 20], np.uint8))
    assert scores == pytest.approx({"mae": 3.5, "rmse": 12.5**0.5, "bias": 0.5, "frames": 2})
