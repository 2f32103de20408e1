import numpy as np
import pytest

from lstn_jax.ops.density import density_map
from lstn_jax.ops.preprocessing import working_size
from lstn_jax.ops.region import counted_cells


def test_a_head_is_the_gaussian_of_eq_2_summed_over_each_cell():
    y, x = (np.indices((400, 480)) + 0.5) / 10
    gaussian = np.exp(-((x - 21.3) ** 2 + (y - 17.8) ** 2) / 18) / (18 * np.pi)
    expected = gaussian.reshape(5, 80, 6, 80).sum(axis=(1, 3)) / 100
    density = density_map(np.array([[21.3, 17.8]]), np.ones((5, 6), bool), sigma_px=3)
    np.testing.assert_allclose(density, expected, atol=1e-4)


@pytest.mark.parametrize("head_xy", [(0, 0), (48, 40), (-8, 20), (47.9, 0.1)])
def test_a_head_in_a_corner_or_just_off_the_frame_counts_as_one(head_xy):
    density = density_map(np.array([head_xy], float), np.ones((5, 6), bool), sigma_px=3)
    assert density.sum() == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_a_map_sums_to_its_count_inside_any_region(seed):
    rng = np.random.default_rng(seed)
    roi = rng.random(rng.integers(5, 200, 2)) < rng.uniform(0.001, 0.5)
    roi[-1, 0] = True
    map_hw = tuple(rng.integers(1, 60, 2))
    pixels_yx = rng.choice(np.argwhere(roi), rng.integers(0, 500))
    heads_yx = (pixels_yx + rng.random(pixels_yx.shape)) / roi.shape * map_hw * 8
    counted = counted_cells(roi, map_hw)
    density = density_map(heads_yx[:, ::-1], counted, sigma_px=rng.uniform(1, 15))
    assert density.sum(dtype=float) == pytest.approx(len(heads_yx), abs=1e-4)
    assert not density[~counted].any()


def test_a_cell_counts_if_any_of_its_pixels_does():
    roi = np.random.default_rng(0).random((40, 56)) < 0.01
    expected = roi.reshape(5, 8, 7, 8).any(axis=(1, 3))
    np.testing.assert_array_equal(counted_cells(roi, (5, 7)), expected)


@pytest.mark.parametrize(
    ("source_hw", "nominal_hw", "expected"),
    [
        ((1080, 1920), (360, 640), (360, 640)),
        ((158, 238), (640, 960), (640, 960)),
        ((1920, 1080), (360, 640), (640, 360)),
        ((1, 100_000), (48, 64), (8, 17528)),
    ],
)
def test_a_frame_of_another_shape_keeps_it_at_the_nominal_area(source_hw, nominal_hw, expected):
    assert working_size(source_hw, nominal_hw) == expected
