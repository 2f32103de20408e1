import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from lstn_jax.data.generated import generate_clip, scene
from lstn_jax.data.generated.clip import generate_frames
from lstn_jax.data.generated.fdst_layout import write_fdst
from lstn_jax.data.generated.figures import HEAD_RADIUS, head_centres_xy
from lstn_jax.errors import InputError
from lstn_jax.video.images import read_image

FRAME_HW = (192, 256)


@pytest.fixture(scope="module")
def crowd():
    return generate_frames(4, frames=300, frame_hw=FRAME_HW)


def tracks(crowd):
    poses = crowd.poses
    return [poses[poses.person == person] for person in np.unique(poses.person)]


def with_magenta_heads(crowd):
    """Outfits in which hair and face have a colour that no scenery has."""
    part_rgb = np.zeros_like(crowd.outfits.part_rgb)
    part_rgb[:, -2:] = [255, 0, 255]
    return replace(crowd.outfits, part_rgb=part_rgb)


def is_magenta(rgb):
    return np.minimum(rgb[..., 0], rgb[..., 2]).astype(int) - rgb[..., 1] > 120


def test_frames_are_the_same_in_any_order_and_from_any_thread():
    in_order = list(generate_clip(1, frames=8, frame_hw=FRAME_HW).frames.read(range(8)))
    frames = generate_clip(1, frames=8, frame_hw=FRAME_HW).frames
    order = [5, 0, 7, 5, 2, 1, 6, 3, 4]
    with ThreadPoolExecutor(4) as pool:
        shuffled = list(pool.map(lambda index: next(frames.read([index])), order))
    np.testing.assert_array_equal(shuffled, np.array(in_order)[order])
    assert (in_order[0].shape, in_order[0].dtype) == ((*FRAME_HW, 3), np.uint8)
    assert not np.array_equal(in_order[0], in_order[1])


def test_a_longer_clip_starts_with_the_shorter_one():
    short, long = (generate_clip(2, frames=n, frame_hw=FRAME_HW) for n in (5, 80))
    np.testing.assert_array_equal(short.heads_xy[4], long.heads_xy[4])
    np.testing.assert_array_equal(next(short.frames.read([4])), next(long.frames.read([4])))


def test_labels_scale_with_the_frame():
    small, large = (generate_clip(2, frames=1, frame_hw=hw) for hw in [(96, 128), (288, 384)])
    np.testing.assert_allclose(3 * small.heads_xy[0], large.heads_xy[0])


def test_creating_a_clip_draws_nothing(monkeypatch):
    monkeypatch.delattr(scene, "draw_background")
    monkeypatch.delattr(scene.Scene, "draw")
    assert list(generate_clip(0, frames=3, frame_hw=(1080, 1920)).heads_xy) == [0, 1, 2]


def test_the_fingerprint_follows_seed_length_size_and_drawing(monkeypatch):
    def fingerprint(seed=0, frames=2, frame_hw=(48, 64)):
        return generate_clip(seed, frames=frames, frame_hw=frame_hw).frames.fingerprint()

    first = fingerprint()
    assert fingerprint() == first
    assert first not in {
        fingerprint(seed=1),
        fingerprint(frames=3),
        fingerprint(frame_hw=(96, 128)),
    }
    monkeypatch.setattr(scene, "paint", lambda canvas, shapes: None)
    assert fingerprint() != first


def test_labels_lie_at_the_centres_of_drawn_heads(crowd):
    heads_xy = generate_clip(4, frames=1, frame_hw=FRAME_HW).heads_xy[0]
    poses = crowd.poses.in_frame(0)
    poses = poses[crowd.scene.shows_heads(poses)]
    outfits = with_magenta_heads(crowd)
    outfits = replace(outfits, hair_length=0 * outfits.hair_length)
    assert len(heads_xy) == len(poses.person) > 10
    misses_xy = []
    for row, head_xy in enumerate(heads_xy):
        alone = crowd.scene.draw(poses[row : row + 1], outfits, noise_seed=0)
        misses_xy.append(np.argwhere(is_magenta(alone)).mean(axis=0)[::-1] + 0.5 - head_xy)
    assert np.abs(misses_xy).max() < 2  # An edge or a prop may cut off half a head.
    assert np.abs(np.median(misses_xy, axis=0)).max() < 0.35


def test_a_head_behind_scenery_is_neither_drawn_nor_labelled():
    crowd = generate_frames(1, frames=150, frame_hw=FRAME_HW)  # This scene has a pillar.
    pixels_xy = np.floor(head_centres_xy(crowd.poses) * FRAME_HW[0]).astype(int)
    in_frame = np.all((pixels_xy >= 0) & (pixels_xy < FRAME_HW[::-1]), axis=1)
    labelled = crowd.scene.shows_heads(crowd.poses)
    outfits = with_magenta_heads(crowd)

    def share_drawn(rows):
        assert len(rows) >= 30
        drawn = []
        for row in np.random.default_rng(0).choice(rows, 30, replace=False):
            alone = crowd.scene.draw(crowd.poses[row : row + 1], outfits, noise_seed=0)
            drawn.append(is_magenta(alone[pixels_xy[row, 1], pixels_xy[row, 0]]))
        return np.mean(drawn)

    assert not labelled[~in_frame].any()
    # Short of 0 and 1 for the heads on a prop's very edge.
    assert share_drawn(np.flatnonzero(in_frame & ~labelled)) < 0.1
    assert share_drawn(np.flatnonzero(labelled)) > 0.9


def test_near_people_are_drawn_over_far_ones(crowd):
    same_frame = np.diff(crowd.poses.frame) == 0
    assert np.all(np.diff(crowd.poses.feet_xy[:, 1])[same_frame] >= 0)


def test_people_enter_and_exit_out_of_sight(crowd):
    entries = [track[:1] for track in tracks(crowd) if track.frame[0] > 0]
    exits = [track[-1:] for track in tracks(crowd) if track.frame[-1] < crowd.length - 1]
    assert min(len(entries), len(exits)) > 20
    empty = crowd.scene.draw(crowd.poses[:0], crowd.outfits, noise_seed=0)
    for pose in entries[:20] + exits[:20]:
        np.testing.assert_array_equal(crowd.scene.draw(pose, crowd.outfits, noise_seed=0), empty)


def test_far_people_are_smaller_and_slower(crowd):
    steps = [
        (track.feet_xy[1:, 1], track.height[1:], np.hypot(*np.diff(track.feet_xy, axis=0).T))
        for track in tracks(crowd)
    ]
    feet_y, height, speed = np.concatenate(steps, axis=1)
    far, near = feet_y < 0.45, feet_y > 0.8
    assert np.median(height[near]) > 1.4 * np.median(height[far])
    assert np.median(speed[near & (speed > 0)]) > 1.2 * np.median(speed[far & (speed > 0)])
    head_px = 2 * HEAD_RADIUS * height[feet_y < 1] * FRAME_HW[0]
    assert 3 < head_px.min() < head_px.max() < 10


def test_some_people_stand_still_and_most_walk(crowd):
    still = np.concatenate([np.diff(track.feet_xy[:, 0]) == 0 for track in tracks(crowd)])
    assert 0.03 < still.mean() < 0.4


def test_counts_vary_between_clips_and_within_each():
    clips = [generate_clip(seed, frames=150, frame_hw=FRAME_HW) for seed in range(12)]
    counts = np.array([[len(heads) for heads in clip.heads_xy.values()] for clip in clips])
    assert counts.mean(axis=1).min() < 8
    assert 28 < counts.mean(axis=1).max() < 46
    assert np.ptp(counts, axis=1).min() >= 3


@pytest.mark.parametrize(
    ("seed", "frames", "frame_hw", "message"),
    [(-1, 1, (8, 8), "is -1"), (0, 0, (8, 8), "0 frames"), (0, 1, (8, 0), "width 0")],
)
def test_an_impossible_clip_is_refused_with_its_value(seed, frames, frame_hw, message):
    with pytest.raises(InputError, match=message):
        generate_clip(seed, frames=frames, frame_hw=frame_hw)


@pytest.mark.parametrize("index", [-1, 300])
def test_a_frame_outside_the_clip_is_an_error_and_not_an_empty_scene(crowd, index):
    with pytest.raises(IndexError, match=f"no frame {index}"):
        next(crowd.read([index]))


def test_fdst_is_written_in_its_published_layout(tmp_path):
    large, small = (108, 192), (72, 128)
    total = write_fdst(tmp_path, videos=6, frames=2, sizes_hw=(large, small))
    expected = {
        "train_data": {1: large, 2: large, 3: small, 6: large},
        "test_data": {4: small, 5: large},
    }
    boxes_read = 0
    for split, sizes_hw in expected.items():
        assert {int(path.name) for path in (tmp_path / split).iterdir()} == set(sizes_hw)
        for video_id, frame_hw in sizes_hw.items():
            folder = tmp_path / split / str(video_id)
            names = sorted(path.name for path in folder.iterdir())
            assert names == ["001.jpg", "001.json", "002.jpg", "002.json"]
            clip = generate_clip(video_id, frames=2, frame_hw=frame_hw)
            for index, frame in enumerate(clip.frames.read([0, 1])):
                image = read_image(folder / f"00{index + 1}.jpg")
                assert np.abs(image.astype(int) - frame).mean() < 6
                (entry,) = json.loads((folder / f"00{index + 1}.json").read_text()).values()
                shapes = [region["shape_attributes"] for region in entry["regions"]]
                assert {shape["name"] for shape in shapes} == {"rect"}
                boxes = np.array([[s["x"], s["y"], s["width"], s["height"]] for s in shapes])
                assert boxes.dtype.kind == "i"
                centres_xy = boxes[:, :2] + boxes[:, 2:] / 2
                np.testing.assert_allclose(centres_xy, clip.heads_xy[index], atol=0.5)
                boxes_read += len(boxes)
    assert total == boxes_read
