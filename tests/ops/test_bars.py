import numpy as np
import pytest

from lstn_jax.ops.bars import centred, without_bars


@pytest.mark.parametrize(
    ("lit", "kept_hw"),
    [
        (np.s_[:, :], (100, 200)),
        (np.s_[:, 25:175], (100, 150)),
        (np.s_[15:90, 25:174], (80, 150)),
        (np.s_[30:, :], (100, 200)),  # A night sky.
        (np.s_[30:90, :], (100, 200)),
        (np.s_[45:55, 90:110], (100, 200)),  # A logo.
        (np.s_[:0], (100, 200)),
    ],
)
def test_only_equal_bars_are_cut_off_and_nothing_lit_with_them(lit, kept_hw):
    frame = np.full((100, 200, 3), 16, np.uint8)
    frame[..., 2][lit] = 60
    picture = without_bars(frame)
    assert picture.shape[:2] == kept_hw
    assert (picture == 60).sum() == (frame == 60).sum()


def test_a_pictures_map_goes_in_the_middle_of_its_frame():
    density = np.arange(12, dtype=np.float32).reshape(3, 4)
    expected = np.zeros((3, 8))
    expected[:, 2:6] = density
    np.testing.assert_allclose(centred(density, (30, 40), (30, 80), (3, 8)), expected)
