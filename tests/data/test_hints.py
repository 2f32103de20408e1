import cv2
import numpy as np
import pytest

from lstn_jax.config_files import load_config
from lstn_jax.data.augment import Augmentation, Pair, make_example
from lstn_jax.data.hints import cached_hints
from lstn_jax.data.pipeline import TrainingPairs, examples
from lstn_jax.data.registry import builder_for
from lstn_jax.training import stages
from tests.publishers import write_mall


def ramps(height, width):
    """Red rises downwards, and green to the right."""
    y, x = (np.indices((height, width)) + 0.5) / [[[height]], [[width]]]
    return np.dstack([y * 255, x * 255, y * 0 + 255]).round().astype(np.uint8)


@pytest.mark.parametrize("empty_share", [0, 1])
def test_hints_follow_the_picture_through_zooms_turns_flips_and_covers(empty_share):
    nobody = np.zeros((0, 2))
    pair = Pair(ramps(192, 256), nobody, nobody, np.ones((1, 2)), None, ramps(96, 128))
    crops = Augmentation((128, 128), (0.4, 2), 1, empty_share=empty_share, cluttered_share=0.3)
    weights = []
    for seed in range(30):
        example = make_example(pair, np.random.default_rng(seed), augmentation=crops, sigma_px=4)
        seen = cv2.resize(example.frame, (8, 8), interpolation=cv2.INTER_AREA)
        weights.append(weight := example.hints[..., 0])
        # A weight comes from four samples, so a cell on the frame's edge may pass as whole.
        whole = (weight == 1) & (seen[..., 2] == 255)
        np.testing.assert_allclose(example.hints[whole][:, 1:], seen[whole], atol=4)
        assert not weight[seen[..., 2] == 0].any()
    assert 0.5 < np.mean(weights) < 1


def test_hints_are_the_main_axis_of_the_features_in_place_and_are_made_once(tmp_path):
    rng = np.random.default_rng(0)
    levels = rng.integers(0, 256, (20, 8, 12), np.uint8)
    frames = [np.dstack([np.kron(cells, np.ones((64, 64), np.uint8))] * 3) for cells in levels]

    def encode(tiles):
        brightness = tiles[:, ::64, ::64, :1] / 255
        return brightness * [3, -4, 0] + rng.normal(0, 0.01, (*brightness.shape[:3], 3))

    hints = cached_hints(frames.__getitem__, 20, encode, 1, tmp_path / "hints.npy")
    assert hints.shape == (20, 8, 12, 1)
    assert abs(np.corrcoef(hints.ravel(), levels.ravel())[0, 1]) > 0.99
    assert hints.astype(float).std() == pytest.approx(1, abs=0.02)
    np.testing.assert_array_equal(cached_hints(None, 20, None, 1, tmp_path / "hints.npy"), hints)


def test_each_frame_trains_on_its_own_hints_and_cached_ones_need_no_teacher(tmp_path, monkeypatch):
    write_mall(tmp_path / "mall")
    config = load_config("configs/mall.py:fast", {"dataset.working_hw": "48,64"})
    builder = builder_for(config.dataset, tmp_path / "mall")
    builder.download_and_prepare()
    pairs = TrainingPairs(builder, builder.clips["train"], use_similarity=True)
    monkeypatch.setattr(stages, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(stages, "HINT_CHANNELS", 1)
    with monkeypatch.context() as online:
        online.setattr(type(stages.DINOV2), "parameters", lambda _: {})
        online.setattr(stages, "_encoder", lambda *_: lambda tiles: tiles[:, ::64, ::64] / 255)
        hints = np.array(stages._hints(config, pairs))
    monkeypatch.setattr(stages, "DINOV2", None)
    np.testing.assert_array_equal(stages._hints(config, pairs), hints)

    numbered = np.arange(len(pairs), dtype=np.float16).reshape(-1, 1, 1, 1) + np.zeros_like(hints)
    runs = examples(pairs, seed=0, augmentation=Augmentation((48, 64)), sigma_px=4, hints=numbered)
    for (example,) in runs[:8]:
        frame = pairs[round(example.hints[1, 1, 1])].frame
        assert any(np.array_equal(example.frame[:, ::step], frame) for step in (1, -1))
