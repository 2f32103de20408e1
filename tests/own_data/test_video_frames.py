"""A video's frames by number."""

import numpy as np
import pytest

from lstn_jax.annotations.own.video_frames import VideoFrames
from lstn_jax.parallel import map_ahead
from lstn_jax.video import recording
from tests.own_data.examples import number_shown, write_video

UNEVEN = np.random.default_rng(0).integers(1, 9, 120).cumsum().tolist()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("even.mp4", {}),
        ("uneven.mkv", {"times": UNEVEN}),
        ("open_gop.ts", {"x264-params": "open-gop=1:b-adapt=0:bframes=3"}),
        ("no_times.h264", {}),
    ],
)
def test_frame_numbers_are_exact_in_any_order_of_jobs(tmp_path, name, options):
    write_video(tmp_path / name, 120, **options)
    video = VideoFrames(tmp_path / name)
    jobs = [[50, 51, 60], [0, 9, 10], [60, 79, 119], [11], [119], [38, 39, 40, 101]]
    assert video.length == 120
    assert list(map_ahead(lambda job: list(map(number_shown, video.read(job))), jobs)) == jobs


def test_sparse_frames_cost_one_pass_that_decodes_little(tmp_path, monkeypatch):
    write_video(tmp_path / "long.mp4", 250)
    video = VideoFrames(tmp_path / "long.mp4")
    decoded, advance = [], recording.Recording._advance_to

    def counting(self, frame):
        decoded.append(id(self))
        advance(self, frame)

    monkeypatch.setattr(recording.Recording, "_advance_to", counting)
    for index in (55, 125, 185, 245):
        assert number_shown(*video.read([index])) == index
    assert len(set(decoded)) == 1
    assert len(decoded) < 60
