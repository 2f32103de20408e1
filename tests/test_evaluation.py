import dataclasses
import itertools
import json

import numpy as np
import pytest

from lstn_jax import evaluation
from lstn_jax.cli.scores import print_scores
from lstn_jax.data.generated import generate_clip
from lstn_jax.inference.predictor import Predictor
from lstn_jax.models.lstn import Lstn
from lstn_jax.models.saved import Model
from lstn_jax.ops.metrics import errors_by_crowd_size, mean_interval, region_errors


def game_by_brute_force(density, heads_xy_share, level):
    """Cuts every cell into 8x8 pieces, so that each piece lies in one region."""
    pieces, side = np.kron(density, np.full((8, 8), 1 / 64)), 2**level
    errors = np.zeros((side, side))
    for (row, column), people in np.ndenumerate(pieces):
        errors[row * side // pieces.shape[0], column * side // pieces.shape[1]] += people
    for x, y in heads_xy_share:
        errors[min(int(y * side), side - 1), min(int(x * side), side - 1)] -= 1
    return np.abs(errors).sum()


@pytest.mark.parametrize("map_hw", [(8, 16), (9, 13), (3, 1)])
@pytest.mark.parametrize("people", [0, 30])
def test_game_is_exact_whether_or_not_the_map_divides(map_hw, people):
    rng = np.random.default_rng(0)
    density = rng.random(map_hw) * 60 / np.prod(map_hw)
    heads = np.concatenate([[(0, 0), (1, 1), (0.5, 0.25)], rng.random((27, 2))])[:people]
    expected = [game_by_brute_force(density, heads, level) for level in range(4)]
    np.testing.assert_allclose(region_errors(density, heads), expected)


@pytest.mark.parametrize(
    ("true", "ranges"),
    [
        ([8, 1, 7, 2, 6, 3, 5, 4], [(1, 2), (3, 4), (5, 6), (7, 8)]),
        ([3, 3, 3, 3, 3, 3, 3, 9], [(3, 3), (9, 9)]),
        ([0], [(0, 0)]),
    ],
)
def test_each_frame_falls_in_one_crowd_size(true, ranges):
    groups = errors_by_crowd_size(np.multiply(true, 0.5), np.array(true))
    assert [(group["fewest"], group["most"]) for group in groups] == ranges
    for group, (fewest, most) in zip(groups, ranges, strict=True):
        own = [count for count in true if fewest <= count <= most]
        assert (group["frames"], group["bias"]) == (len(own), -np.mean(own) / 2)


def test_the_interval_is_that_of_every_possible_draw_of_blocks_within_clips():
    clips = [np.array([1.0, 2, 3, 7, 8, 9]), np.array([20.0]), np.array([4.0, 6]), np.array([0.0])]
    blocks = [clips[0][:3], clips[0][3:], *clips[1:]]
    means = [np.concatenate(drawn).mean() for drawn in itertools.product(blocks, repeat=5)]
    interval = mean_interval(clips)
    below = [np.mean(np.less(means, interval[end])) for end in ("low", "high")]
    assert below == pytest.approx([0.025, 0.975], abs=0.012)
    assert interval["blocks"] == 5
    assert interval == mean_interval(clips)


def test_errors_that_last_widen_the_interval():
    rng = np.random.default_rng(0)
    lasting = np.repeat(rng.random(20), 20)
    wide, narrow = mean_interval([lasting]), mean_interval([rng.permutation(lasting)])
    assert wide["high"] - wide["low"] > 3 * (narrow["high"] - narrow["low"])


def brightness(frames):
    """Stands in for a network."""
    return frames[:, ::8, ::8, 0].astype(np.float32) / 1000


def score(monkeypatch, *labelled):
    monkeypatch.setattr(Predictor, "__call__", lambda _, frames: brightness(frames))
    clips = []
    for seed, indices in enumerate(labelled):
        clip = generate_clip(seed, frames=8, frame_hw=(40, 72))
        heads_xy = {index: clip.heads_xy[index][index % 3 :] for index in indices}
        clips.append(dataclasses.replace(clip, heads_xy=heads_xy))
    return clips, evaluation.evaluate(Model(Lstn("light", (1, 1)), {}, (40, 72)), clips)


def test_details_agree_with_a_loop_over_the_frames(monkeypatch, capsys):
    # Frame 5 follows frame 4, but in another clip.
    clips, scored = score(monkeypatch, [0, 1, 3, 4], [5, 6, 7])
    game, changes = [], []
    for clip in clips:
        errors = {}
        for index, heads_xy in clip.heads_xy.items():
            density = brightness(np.stack(list(clip.frames.read([index]))))[0]
            game.append(game_by_brute_force(density, (heads_xy / (72, 40)).clip(0, 1), 2))
            errors[index] = density.sum() - len(heads_xy)
        changes += [abs(errors[t + 1] - errors[t]) for t in errors if t + 1 in errors]

    details = scored.details()
    assert details["game"][0] == pytest.approx(scored.scores()["mae"])
    assert details["game"][2] == pytest.approx(np.mean(game))
    assert details["change"]["mae"] == pytest.approx(np.mean(changes), abs=1e-5)
    assert details["change"]["pairs"] == 4
    print_scores({"test": scored.scores(), "test_details": details}, "mall")
    assert f"change of count: {np.mean(changes):.2f} over 4 pairs" in capsys.readouterr().out


def test_an_accelerator_takes_whole_batches_across_clips_and_scores_alike(monkeypatch):
    clips, alone = score(monkeypatch, [0, 1, 3, 4], range(8))
    sizes = []
    monkeypatch.setattr(Predictor, "__call__", lambda _, x: sizes.append(len(x)) or brightness(x))
    monkeypatch.setattr(evaluation.jax, "default_backend", lambda: "gpu")
    together = evaluation.evaluate(Model(Lstn("light", (1, 1)), {}, (40, 72)), clips)
    assert sizes == [8, 8]
    np.testing.assert_array_equal(together.estimated, alone.estimated)


def test_one_frame_has_no_interval_and_no_change(monkeypatch, capsys):
    _, scored = score(monkeypatch, [0])
    details = json.loads(json.dumps(scored.details(), allow_nan=False))
    assert (details["mae_interval"], details["change"]) == (None, None)
    print_scores({"test": scored.scores(), "test_details": details}, "mall")
    assert "GAME" in capsys.readouterr().out


def test_a_count_that_only_follows_its_window_has_no_range():
    indices = np.arange(6)
    estimated, true = np.array([14.0, 22, 24] * 2), np.array([5, 6, 7, 9, 9, 9])
    for window, ranges in {3: (0, 4), 1: (10, 4)}.items():
        scored = evaluation.Evaluation(np.zeros(6), true, estimated, [], indices, true, window)
        assert (scored.scores()["estimate_range"], scored.scores()["count_range"]) == ranges
