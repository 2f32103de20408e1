"""Correcting a trained model's count by the frames around the labelled ones."""

import dataclasses

import numpy as np
import pytest

from lstn_jax.annotations.clip import Clip, ImageFiles
from lstn_jax.annotations.own.nearby import keep_nearby, nearby_clip
from lstn_jax.annotations.own.video_frames import VideoFrames
from lstn_jax.data.generated import generate_clip
from lstn_jax.evaluation import evaluate
from lstn_jax.models.saved import read_model
from lstn_jax.training.calibration import calibrate_nearby, likely_gain
from lstn_jax.video.images import to_jpeg
from tests.own_data.examples import write_video

NOBODY = np.zeros((0, 2))


@pytest.fixture(scope="module")
def model():
    return dataclasses.replace(read_model("fast"), working_hw=(240, 320), finer_for_crowds=False)


@pytest.fixture
def still(tmp_path):
    frame = next(generate_clip(0, frames=1, frame_hw=(240, 320)).frames.read([0]))
    (tmp_path / "still.jpg").write_bytes(to_jpeg(frame, quality=90))
    return tmp_path / "still.jpg"


@pytest.mark.parametrize(
    ("ticks", "labelled", "expected"),
    [
        (1, [20], [12, 14, 16, 18, 22, 24, 26, 28]),  # 0.1 s is 2.5 frames.
        (25, [20], [16, 17, 18, 19, 21, 22, 23, 24]),
        (25, [2], [0, 1, 3, 4]),
        (25, [20, 21, 23], [16, 18, 22, 24]),
        (25, [39], []),
    ],
)
def test_nearby_frames_are_unlabelled_and_alike_on_both_sides(tmp_path, ticks, labelled, expected):
    write_video(tmp_path / "clip.mp4", 40, times=range(0, 40 * ticks, ticks))
    clip = Clip("clip", VideoFrames(tmp_path / "clip.mp4"), dict.fromkeys(labelled, NOBODY))
    assert list(nearby_clip(clip, labelled[0]).heads_xy) == expected


@pytest.mark.parametrize("share", [0.9, 1.1])
def test_a_steady_error_goes(model, still, share):
    frames = ImageFiles([still] * 60)
    before = evaluate(model, [Clip("still", frames, {0: NOBODY})]).estimated[0]
    heads_xy = np.full((round(before * share), 2), 9.0)
    clip = Clip("clip", frames, dict.fromkeys(range(1, 60, 3), heads_xy))
    after = evaluate(calibrate_nearby(model, [clip]), [clip]).estimated[0]
    assert abs(after - len(heads_xy)) < 0.3 * abs(before - len(heads_xy))


def test_labels_of_the_busier_among_unrelated_frames_correct_nothing(model, tmp_path):
    paths, heads_xy = [], {}
    for seed in range(27):
        clip = generate_clip(seed, frames=1, frame_hw=(240, 320))
        paths.append(tmp_path / f"{seed}.jpg")
        paths[-1].write_bytes(to_jpeg(next(clip.frames.read([0])), quality=90))
        heads_xy[seed] = clip.heads_xy[0]
    busier = sorted(sorted(heads_xy, key=lambda seed: -len(heads_xy[seed]))[:6])
    clip = Clip("stills", ImageFiles(paths), {seed: heads_xy[seed] for seed in busier})
    assert any(nearby_clip(clip, seed).heads_xy for seed in busier)
    assert calibrate_nearby(model, [clip]) is model


def test_a_damaged_neighbour_leaves_no_archive_and_no_error(still):
    (broken := still.with_name("broken.jpg")).write_bytes(b"not a picture")
    keep_nearby(ImageFiles([still, still, broken]), 1, still, quality=90)
    assert not list(still.parent.glob(".nearby/*"))


def test_with_no_nearby_frames_or_damaged_ones_the_model_stays(model, still):
    people = evaluate(model, [Clip("still", ImageFiles([still]), {0: NOBODY})]).estimated[0]
    clip = Clip("still", ImageFiles([still]), {0: np.full((round(people), 2), 9.0)})
    assert calibrate_nearby(model, [clip]) is model
    keep_nearby(ImageFiles([still] * 3), 1, still, quality=90)
    assert calibrate_nearby(model, [clip]) is not model
    (still.parent / ".nearby/still.zip").write_bytes(b"PK")
    assert calibrate_nearby(model, [clip]) is model


def test_only_an_error_that_is_more_than_luck_is_corrected():
    assert likely_gain(np.full(400, -3.0), 30) == pytest.approx(30 / 27, abs=1e-3)
    assert likely_gain(np.array([-3.0]), 30) < 1.01
    assert likely_gain(np.tile([-33.0, 27.0], 10), 30) < 1.01
    assert likely_gain(np.zeros(5), 0) == 1
    assert likely_gain(np.full(400, -30.0), 30) == 1.2
