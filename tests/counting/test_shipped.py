"""`fast` as it comes in the package, on generated scenes that it has not seen."""

import csv
import io

import cv2
import numpy as np
import pytest
from scipy.ndimage import center_of_mass

from lstn_jax import CrowdCounter
from lstn_jax.data.generated import generate_clip
from lstn_jax.main import main
from lstn_jax.models.saved import SHIPPED
from lstn_jax.ops.blocks import rebin
from lstn_jax.ops.detail import finer_share


@pytest.fixture(scope="module")
def shipped():
    return CrowdCounter.load()


@pytest.fixture(scope="module")
def scenes():
    clips = [generate_clip(seed, frames=1, frame_hw=(480, 640)) for seed in range(4)]
    return [(next(clip.frames.read([0])), len(clip.heads_xy[0])) for clip in clips]


def test_the_command_counts_with_no_model_named(scenes, tmp_path, capsys):
    frame, people = scenes[0]
    cv2.imwrite(tmp_path / "lobby.png", frame[..., ::-1])
    assert main(["count", str(tmp_path / "lobby.png")]) == 0
    (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert float(row["count"]) == pytest.approx(people, rel=0.2)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
        lambda frame: cv2.resize(frame, None, fx=4, fy=4),
        lambda frame: np.pad(frame, ((0, 240), (0, 320), (0, 0))),
    ],
)
def test_size_and_black_bars_hardly_change_the_count(shipped, scenes, change):
    plain, changed = (
        sum(shipped.count(edit(frame)).count for frame, _ in scenes) for edit in (np.copy, change)
    )
    assert changed == pytest.approx(plain, rel=0.1)


@pytest.mark.parametrize(("down", "across"), [(0, 107), (120, 160), (80, 0)])
def test_equal_bars_change_neither_the_count_nor_where_people_are(shipped, scenes, down, across):
    frame = scenes[0][0]
    plain = shipped.count(frame)
    barred = shipped.count(np.pad(frame, ((down, down), (across, across), (0, 0))))
    assert barred.count == pytest.approx(plain.count, abs=1e-3)

    def centre_yx(result):
        cells_yx = np.array(center_of_mass(result.density)) + 0.5
        return cells_yx / result.density.shape * result.frame_hw

    np.testing.assert_allclose(centre_yx(barred) - (down, across), centre_yx(plain), atol=4)


def test_moving_the_picture_a_few_pixels_hardly_changes_the_count(shipped, scenes):
    for frame, people in scenes:
        moved = (np.pad(frame, ((n, 0), (n, 0), (0, 0)), "edge")[:480, :640] for n in range(4))
        assert np.std([shipped.count(pixels).count for pixels in moved]) < 0.2 + 0.02 * people


@pytest.mark.parametrize("level", [0, 128, 255])
def test_the_network_itself_finds_nobody_in_a_flat_frame(shipped, level):
    assert shipped._predictor(np.full((1, 480, 640, 3), level, np.uint8)).sum() < 0.5


def test_only_a_crowded_or_barred_frame_gets_a_finer_look():
    frames = np.full((4, 64, 64, 3), 100, np.uint8)
    frames[3, :, :40] = 0
    density = np.zeros((4, 8, 8), np.float32)
    density[1, ::4, ::4], density[2] = 1, 1
    assert finer_share(frames, density).tolist() == [0, 0, 1, 1]


def test_a_map_on_another_grid_keeps_each_person_in_place():
    density = np.random.default_rng(0).random((8, 12))
    pieces = np.kron(density, np.ones((5, 7))) / 35
    np.testing.assert_allclose(rebin(density, (5, 7)), pieces.reshape(5, 8, 7, 12).sum(axis=(1, 3)))


def test_the_weights_stay_small():
    assert 1e6 < sum(path.stat().st_size for path in SHIPPED.rglob("*.safetensors")) < 15e6
