import numpy as np
import pytest

from lstn_jax import CrowdCounter
from lstn_jax.inference.predictor import Predictor
from tests.counting.footage import scene, write_video

FPS = 30


def counts(counter, frames, **options):
    camera = counter.session(**options)
    return np.array([camera.count(frame, i / FPS).count for i, frame in enumerate(frames)])


def test_a_still_scene_is_computed_once_unless_every_frame_is_asked_for(counter, network_calls):
    frames = [scene(3, seed) for seed in range(90)]
    assert set(counts(counter, frames)) == {3} and len(network_calls) == 1
    counts(counter, frames, every_frame=True)
    assert len(network_calls) == 1 + 90


def test_a_cut_shows_in_its_first_frame(counter, tmp_path):
    people = [2] * 8 + [9] * 7 + [1] * 5
    frames = [scene(number, seed) for seed, number in enumerate(people)]
    assert counts(counter, frames).tolist() == people
    video = write_video(tmp_path / "v.mp4", frames, fps=FPS)
    assert [result.count for result in counter.stream(video)] == people


def test_steady_walking_is_computed_five_times_a_second(counter, network_calls):
    frames = [scene(0, seed) for seed in range(2 * FPS)]
    for index, frame in enumerate(frames):
        frame[16:24, index % 56 : index % 56 + 8] = 255
    counts(counter, frames)
    assert 10 <= len(network_calls) <= 13


def test_a_change_too_slow_to_see_between_frames_is_followed(counter):
    frames = [scene(0, seed) for seed in range(9 * FPS)]
    for index, frame in enumerate(frames):
        frame[16:24, :8] = min(255, 20 + index)  # Counts as a person from frame 171.
    found = counts(counter, frames)
    assert found[:171].max() == 0 and found[171 + FPS :].min() > 0.9
    assert found[-1] == pytest.approx(1, abs=0.01)


def test_a_count_that_flickers_is_steadied(fake_model, monkeypatch):
    rng = np.random.default_rng(0)
    monkeypatch.setattr(Predictor, "__call__", lambda *_: rng.random((1, 6, 8), np.float32))
    counter = CrowdCounter.load(fake_model())
    frames = [scene(0, seed) + np.uint8(abs(seed % 60 - 30)) for seed in range(900)]
    steadied, raw = counts(counter, frames), counts(counter, frames, every_frame=True)
    assert steadied.std() < 0.85 * raw.std()
    assert steadied.mean() == pytest.approx(raw.mean(), rel=0.03)
