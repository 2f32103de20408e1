import jax
import numpy as np
import pytest
import scipy.ndimage

from lstn_jax.ops.sampler import sample_bilinear, warp_blocks


def scipy_warp(density, theta):
    """Each block from the whole map, by SciPy's own affine resampling."""
    height, width = np.array(density.shape) // theta.shape[:2]
    half = np.array([height - 1, width - 1]) / 2
    warped = np.zeros_like(density)
    for i, j in np.ndindex(theta.shape[:2]):
        matrix, shift = theta[i, j, ::-1, 1::-1], theta[i, j, ::-1, 2]
        offset = np.array([i * height, j * width]) + half + shift - matrix @ half
        warped[i * height : (i + 1) * height, j * width : (j + 1) * width] = (
            scipy.ndimage.affine_transform(
                density, matrix, offset, (height, width), order=1, mode="grid-constant"
            )
        )
    return warped


def test_the_sampler_matches_scipy_inside_and_beyond_the_map():
    rng = np.random.default_rng(0)
    maps, positions = rng.random((3, 7, 9)), rng.uniform(-2, 11, (3, 2, 500))
    positions[..., :50] = positions[..., :50].round()
    expected = [
        scipy.ndimage.map_coordinates(one, at, order=1, mode="grid-constant")
        for one, at in zip(maps, positions, strict=True)
    ]
    sampled = jax.jit(sample_bilinear)(maps, positions[:, 0], positions[:, 1])
    np.testing.assert_allclose(sampled, expected, atol=1e-5)


@pytest.mark.parametrize("grid_hw", [(1, 1), (1, 2), (3, 2)])
def test_each_block_moves_as_scipy_would_move_it(grid_hw):
    rng = np.random.default_rng(1)
    maps = rng.random((2, 9, 16))
    theta = np.eye(2, 3) + rng.normal(size=(2, *grid_hw, 2, 3)) * [0.2, 0.2, 2]
    expected = [scipy_warp(*pair) for pair in zip(maps, theta, strict=True)]
    np.testing.assert_allclose(jax.jit(warp_blocks)(maps, theta), expected, atol=1e-5)


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(2)
    density, weights = rng.random((2, 6, 8))
    theta = np.eye(2, 3) + rng.normal(size=(1, 2, 2, 3)) * 0.3
    gradients = jax.jit(
        jax.grad(lambda d, t: (warp_blocks(d[None], t[None])[0] * weights).sum(), (0, 1))
    )(density, theta)
    for value, gradient in zip((density, theta), gradients, strict=True):
        for index in np.ndindex(value.shape):
            value[index] += 1e-6
            above = np.vdot(scipy_warp(density, theta), weights)
            value[index] -= 1e-6
            slope = (above - np.vdot(scipy_warp(density, theta), weights)) / 1e-6
            assert gradient[index] == pytest.approx(slope, abs=1e-3)


def test_the_identity_has_a_true_slope_to_leave_by():
    ramp = np.tile(3.0 * np.arange(8), (1, 4, 1))
    gradient = jax.jit(jax.grad(lambda t: warp_blocks(ramp, t)[0, 1, 2]))
    np.testing.assert_allclose(gradient(np.eye(2, 3)[None, None, None])[0, 0, 0, :, 2], [3, 0])
