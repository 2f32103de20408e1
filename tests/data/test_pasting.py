import numpy as np
import pytest

from lstn_jax.data.augment import Pair
from lstn_jax.data.pasting import paste


def dotted(rng, level, size_hw=(240, 320), roi=None):
    """A head on each pixel of this level."""
    frame = np.zeros((*size_hw, 3), np.uint8)
    frame[rng.random(size_hw) < 0.002] = level
    heads_xy = np.argwhere(frame[..., 0])[:, ::-1] + 0.5
    return Pair(frame, heads_xy, heads_xy, np.ones((1, 2)), roi)


@pytest.mark.parametrize("seed", range(5))
def test_the_labels_are_exactly_the_people_who_are_seen(seed):
    rng = np.random.default_rng(seed)
    first, second = dotted(rng, 1), dotted(rng, 2)
    mixed = paste(first, second, rng)
    seen_xy = np.argwhere(mixed.frame[..., 0])[:, ::-1] + 0.5
    assert sorted(mixed.heads_xy.tolist()) == sorted(seen_xy.tolist())
    assert (mixed.frame.max(), first.frame.max(), mixed.similarity.max()) == (2, 1, 0)


@pytest.mark.parametrize("unlike", [{"size_hw": (320, 240)}, {"roi": np.eye(3, 4, dtype=bool)}])
def test_frames_of_another_shape_or_region_are_not_pasted(unlike):
    rng = np.random.default_rng(0)
    first = dotted(rng, 1)
    assert paste(first, dotted(rng, 2, **unlike), rng) is first
