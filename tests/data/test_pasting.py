import numpy as np
import pytest

from lstn_jax.data import pipeline
from lstn_jax.data.augment import Augmentation, Pair
from lstn_jax.data.pasting import paste, scene_background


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


FLOOR = np.full((240, 320, 3), 100, np.uint8)


def squares(places, level, floor=FLOOR):
    """A person of 8x8 pixels at each of these places on a grid of 20."""
    frame, heads_xy = floor.copy(), np.array([(x % 16, x // 16) for x in places]) * 20.0 + 10
    for x, y in heads_xy.astype(int):
        frame[y - 4 : y + 4, x - 4 : x + 4] = level
    return Pair(frame, heads_xy, heads_xy, np.ones((1, 2)), None)


def seen(frame, floor_levels=(100,)):
    return sorted(
        (np.argwhere(~np.isin(frame[10::20, 10::20, 0], floor_levels)) * 20 + 10).tolist()
    )


def labelled(pair):
    return sorted(pair.heads_xy[:, ::-1].tolist())


@pytest.mark.parametrize("seed", range(5))
def test_over_a_background_people_are_added_and_one_in_both_frames_counts_once(seed):
    rng = np.random.default_rng(seed)
    first, second = (squares(rng.choice(192, 70, replace=False), level) for level in (0, 250))
    mixed = paste(first, second, rng, FLOOR)
    assert labelled(mixed) == seen(mixed.frame)
    assert len(mixed.heads_xy) > 70 and all(head in labelled(mixed) for head in labelled(first))


@pytest.mark.parametrize("seed", range(5))
def test_people_who_are_part_of_the_background_lose_their_labels_when_erased(seed):
    seated = squares(range(0, 192, 2), 0)
    mixed = paste(seated, squares([1], 250), np.random.default_rng(seed), seated.frame)
    assert labelled(mixed) == seen(mixed.frame)
    assert len(mixed.heads_xy) < len(seated.heads_xy)


@pytest.mark.parametrize("background", [FLOOR, FLOOR[1:]])
def test_another_camera_or_light_is_pasted_as_whole_boxes(background):
    first, second = squares(range(0, 192, 2), 0), squares(range(1, 192, 6), 250, FLOOR + 50)
    mixed = paste(first, second, np.random.default_rng(0), background)
    assert labelled(mixed) == seen(mixed.frame, (100, 150)) != labelled(first)


def test_the_background_is_the_empty_scene_or_else_unknown():
    frames = [squares(range(start, 192, 7), 0).frame for start in range(7)]
    np.testing.assert_array_equal(scene_background([*frames, FLOOR[1:]]), FLOOR)
    assert scene_background([*frames[:6], FLOOR[1:]]) is None


@pytest.mark.parametrize("overlaid_share", [0, 1])
def test_training_crops_hold_more_people_than_any_frame_only_when_overlaid(overlaid_share):
    class Pairs(list):
        def run_from(self, item, most):
            return [self[item]]

    pairs = Pairs(squares(range(start, 192, 8), 0) for start in range(8))
    augmentation = Augmentation((240, 320), pasted_share=1, overlaid_share=overlaid_share)
    runs = pipeline.examples(pairs, seed=0, augmentation=augmentation, sigma_px=4)
    mean = np.mean([runs[item][0].target.sum() for item in range(16)])
    assert (mean > 30) if overlaid_share else (mean == pytest.approx(24, abs=3))
