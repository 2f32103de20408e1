import contextlib
import itertools
import multiprocessing
import os
import signal

import jax
import numpy as np
import pytest

from lstn_jax import InputError, load_builder
from lstn_jax.annotations.clip import Clip
from lstn_jax.data import pipeline
from lstn_jax.data.augment import Augmentation, Pair, make_example
from lstn_jax.data.pipeline import TrainingPairs
from lstn_jax.data.prefetching import prefetched
from lstn_jax.data.splits import frame_count, hold_out, thin_out
from tests.publishers import FRAME_HW, write_mall


def one_white_head(roi=None):
    frame = np.zeros((96, 128, 3), np.uint8)
    frame[38:44, 50:56] = 255
    heads_xy, similarity = np.array([[53.0, 41.0]]), np.array([[0.25, 0.75]], np.float32)
    return Pair(frame, heads_xy, heads_xy + 8, similarity, roi)


def examples(pair, augmentation, count=40):
    for seed in range(count):
        yield make_example(pair, np.random.default_rng(seed), augmentation=augmentation, sigma_px=5)


def centre_yx(weights, cell=1):
    return ((np.indices(weights.shape) + 0.5) * cell * weights).sum(axis=(1, 2)) / weights.sum()


@pytest.mark.parametrize("stretch", [0, 0.4])
def test_the_target_stays_on_the_head_through_crops_zooms_and_flips(stretch):
    whole, augmentation = 0, Augmentation((96, 104), (0.5, 1.6), 0.8, 0.2, stretch=stretch)
    for example in examples(one_white_head(), augmentation):
        if example.target.sum() > 0.999:
            whole += 1
            head_yx = centre_yx(example.frame[..., 0].astype(float))
            np.testing.assert_allclose(centre_yx(example.target, 8), head_yx, atol=0.3)
    assert whole > 25


def test_a_head_cut_by_the_crop_counts_in_part():
    counts = [e.target.sum() for e in examples(one_white_head(), Augmentation((96, 56)), 100)]
    assert min(counts) < 0.01 and max(counts) == pytest.approx(1, abs=1e-5)
    assert any(0.3 < count < 0.7 for count in counts)


def test_a_flip_mirrors_the_region_the_next_target_and_the_block_weights():
    pair, seen = one_white_head(roi=np.indices((12, 16))[1] < 10), set()
    for example in examples(pair, Augmentation((96, 128)), 8):
        flipped = not np.array_equal(example.frame, pair.frame)
        order = slice(None, None, -1 if flipped else 1)
        np.testing.assert_array_equal(example.frame[:, order], pair.frame)
        np.testing.assert_array_equal(example.similarity[:, order], pair.similarity)
        np.testing.assert_array_equal(example.counted[:, order], pair.roi)
        np.testing.assert_allclose(centre_yx(example.next_target[:, order], 8), (49, 61), atol=0.1)
        seen.add(flipped)
    assert seen == {False, True}


def test_recolouring_only_swaps_channels():
    pair = one_white_head()._replace(frame=np.full((96, 128, 3), (10, 20, 30), np.uint8))
    recoloured = examples(pair, Augmentation((8, 8), recoloured_share=1))
    assert {tuple(e.frame[0, 0]) for e in recoloured} == set(itertools.permutations((10, 20, 30)))


def test_sharpness_varies_both_ways_and_keeps_the_brightness():
    frame = np.random.default_rng(0).integers(100, 156, (96, 128, 3), np.uint8)
    varied = examples(
        one_white_head()._replace(frame=frame), Augmentation((96, 128), sharpness=0.5)
    )
    means, contrasts = np.transpose([(e.frame.mean(), e.frame.std() / frame.std()) for e in varied])
    np.testing.assert_allclose(means, frame.mean(), atol=0.1)
    assert 0.5 < contrasts.min() < 0.7 and 1.3 < contrasts.max() < 1.5


def test_padding_around_a_small_frame_is_not_counted():
    for example in examples(one_white_head(), Augmentation((128, 160)), 4):
        assert example.counted.sum() == 12 * 16
        assert example.target[example.counted].sum() == pytest.approx(1)


def clips_of(*lengths):
    return [
        Clip(str(number), None, dict.fromkeys(range(length), np.zeros((0, 2))))
        for number, length in enumerate(lengths)
    ]


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ([800], {"0": range(720, 800)}),
        ([20, 1, 3], {"0": range(18, 20), "2": [2]}),
        ([2] * 25, {"9": [0, 1], "19": [0, 1]}),
        ([1, 1, 1], {"2": [0]}),
    ],
)
def test_validation_is_whole_clips_or_their_ends(lengths, expected):
    training, validation = hold_out(clips_of(*lengths), 0.1)
    held = {clip.name: list(clip.heads_xy) for clip in validation}
    assert held == {name: list(indices) for name, indices in expected.items()}
    assert frame_count(training) + frame_count(validation) == sum(lengths)
    assert not any(set(clip.heads_xy) & set(held.get(clip.name, ())) for clip in training)


def test_one_frame_cannot_be_split():
    with pytest.raises(InputError, match="too few"):
        hold_out(clips_of(1), 0.1)


def test_thinning_steps_evenly_across_clips():
    thinned = thin_out(clips_of(4, 1, 7), 4)
    assert {clip.name: list(clip.heads_xy) for clip in thinned} == {"0": [0, 3], "2": [1, 4]}


@pytest.fixture(scope="module")
def builder(tmp_path_factory):
    write_mall(folder := tmp_path_factory.mktemp("mall"))
    builder = load_builder("mall", folder, working_hw=FRAME_HW)
    builder.download_and_prepare()
    return builder


@pytest.mark.parametrize("use_similarity", [True, False])
def test_no_training_pair_reaches_into_the_validation_frames(builder, use_similarity):
    training, _ = hold_out(builder.clips["train"], 0.25)
    pairs = TrainingPairs(builder, training, use_similarity=use_similarity)
    weights = np.array([pairs[item].similarity for item in range(len(pairs))])
    assert len(weights) == 9 and weights[:8].all() and not weights[8].any()
    assert (weights[:8] == 1).all() != use_similarity


def test_a_batch_depends_on_its_seed_and_step_but_not_on_the_devices(builder):
    pairs = TrainingPairs(builder, builder.clips["train"], use_similarity=True)

    def batch(steps, devices, seed=0):
        runs = pipeline.examples(pairs, seed=seed, augmentation=Augmentation((32, 32)), sigma_px=3)
        return list(pipeline.batches(runs, steps, batch_size=5, devices=devices))[-1]

    alone, spread = batch(range(7), 1), batch(range(6, 7), 8)
    np.testing.assert_array_equal(spread.frame[:5, 0], alone.frame[0])
    assert spread.real.ravel().tolist() == [1] * 5 + [0] * 3
    assert not np.array_equal(batch(range(7), 1, seed=1).frame, alone.frame)


def test_processes_make_the_same_batches_as_threads_and_outlast_ctrl_c(builder):
    pairs = TrainingPairs(builder, builder.clips["train"], use_similarity=True)
    runs = pipeline.examples(pairs, seed=0, augmentation=Augmentation((192, 192)), sigma_px=3)
    batches = pipeline.batches(runs, range(3, 23), batch_size=3, devices=1)
    before = set(multiprocessing.active_children())
    with contextlib.closing(prefetched(batches, jax.device_put, 2)) as made:
        first = [next(made), next(made)]
        workers = set(multiprocessing.active_children()) - before
        for worker in workers:
            os.kill(worker.pid, signal.SIGINT)
        expected = list(prefetched(batches, jax.device_put, 0))
        jax.tree.map(np.testing.assert_array_equal, first + list(made), expected)
    assert len(workers) == 2 and not any(worker.is_alive() for worker in workers)


def test_a_run_of_frames_is_cut_alike_and_stops_before_the_validation_frames(builder, monkeypatch):
    training, _ = hold_out(builder.clips["train"], 0.25)
    pairs = TrainingPairs(builder, training, use_similarity=True)
    frame = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    monkeypatch.setattr(pairs, "_decoded", [pair._replace(frame=frame) for pair in pairs._decoded])
    augmentation = Augmentation((32, 32), (0.6, 1.5), 0.8, 0.3, 0.5, degraded_share=0.5)
    runs = pipeline.examples(pairs, seed=0, augmentation=augmentation, sigma_px=3, window=4)[:9]
    assert sorted(sum(example.real for example in run) for run in runs) == [1, 2, 3] + [4] * 6
    assert all(len({example.frame.tobytes() for example in run}) == 1 for run in runs)
    assert len({run[0].frame.tobytes() for run in runs}) == 9


def test_a_covered_head_does_not_count_and_a_seen_one_does():
    outcomes = set()
    for example in examples(one_white_head(), Augmentation((96, 128), cluttered_share=1), 150):
        flipped = example.similarity[0, 0] > 0.5
        seen = (example.frame[41, 127 - 53 if flipped else 53] == 255).all()
        count = round(float(example.target.sum()), 3)
        # Clutter can be white itself.
        assert count == seen or (example.frame == 255).all(axis=2).sum() > 36
        outcomes.add(count)
    assert outcomes == {0, 1}


def test_a_close_up_holds_its_head_and_a_poor_camera_does_not_move_it():
    augmentation = Augmentation((64, 64), (1, 1.5), close_share=1, degraded_share=1)
    for example in examples(one_white_head(), augmentation):
        assert example.target.sum() > 0.7
        grey = example.frame.mean(axis=2)
        if example.target.sum() > 0.999:
            bright = grey > (grey.min() + grey.max()) / 2
            np.testing.assert_allclose(centre_yx(bright), centre_yx(example.target, 8), atol=2)
