from fractions import Fraction

import av
import numpy as np
import pytest

from lstn_jax.video import recording
from lstn_jax.video.frame import DamagedSource
from lstn_jax.video.recording import read_video
from lstn_jax.video.sampling import Sampler
from tests.counting.footage import crowd, people_in, scene, write_video

QUIET_X265 = {"x265-params": "log-level=none:keyint=10:pools=none", "preset": "ultrafast"}
FORMATS = {
    "h264.mp4": {},
    "open_gop.mp4": {"x264-params": "open-gop=1:bframes=3:b-adapt=0"},
    "h264.mkv": {},
    "h264.ts": {},
    "h264.avi": {},
    "raw.h264": {},
    "hevc.mp4": {"codec": "libx265", **QUIET_X265},
    "vp9.webm": {"codec": "libvpx-vp9", "g": "10", "deadline": "realtime"},
    "mjpeg.avi": {"codec": "mjpeg"},
    "mpeg4.avi": {"codec": "mpeg4", "bf": "2"},
}


def read(path, sampler=None):
    return [
        (f.index, round(f.time_s, 3), people_in(f.picture.rgb())) for f in read_video(path, sampler)
    ]


def read_until_damage(path):
    frames = []
    with pytest.raises(DamagedSource) as raised:
        for frame in read_video(path):
            frames.append(frame)
    return frames, str(raised.value)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_each_frame_its_number_and_time_whole_or_sampled(tmp_path, name):
    path = write_video(tmp_path / name, crowd(60), **FORMATS[name])
    expected = [(index, index / 10, index % 13) for index in range(60)]
    assert read(path) == expected
    for step in (3, 19, 20, 23):
        assert read(path, Sampler(step / 10)) == expected[::step]
    assert read(path, Sampler(from_s=3.9, until_s=5.2)) == expected[39:52]


def test_a_variable_frame_rate_keeps_its_times_and_numbers(tmp_path):
    times_ms = np.cumsum([0, *np.random.default_rng(0).integers(20, 300, 59)]).tolist()
    path = write_video(tmp_path / "v.mkv", crowd(60), times_ms=times_ms)
    expected = [(index, ms / 1000, index % 13) for index, ms in enumerate(times_ms)]
    assert read(path) == expected
    firsts = np.searchsorted(times_ms, range(0, times_ms[-1], 3000))
    assert read(path, Sampler(3)) == [expected[index] for index in firsts]


def test_sampling_decodes_a_small_part_of_the_video(tmp_path, monkeypatch):
    path = write_video(tmp_path / "v.mp4", crowd(13) * 50)
    decoded, advance = [], recording.Recording._advance_to
    monkeypatch.setattr(
        recording.Recording, "_advance_to", lambda *args: decoded.append(advance(*args))
    )
    assert [index for index, *_ in read(path, Sampler(20))] == [0, 200, 400, 600]
    assert len(decoded) < 100


def test_recordings_joined_end_to_end_run_on_in_time(tmp_path):
    part = write_video(tmp_path / "part.ts", crowd(26)).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part + part)
    assert read(tmp_path / "joined.ts") == [(i, i / 10, i % 13) for i in range(52)]


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotation_tag_is_applied(tmp_path, turns):
    upright = scene(3)
    path = write_video(
        tmp_path / "v.mp4",
        [np.rot90(upright, -turns)] * 2,
        prepare=lambda stream: stream.set_display_rotation(90 * turns),
    )
    picture = next(read_video(path)).picture
    assert picture.size_hw == upright.shape[:2]
    assert np.abs(picture.rgb().astype(int) - upright).mean() < 3


def test_odd_sizes_and_wide_pixels_are_read_as_displayed(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    path = write_video(tmp_path / "v.mp4", [scene(3)[:47, :33]] * 2, prepare=widen)
    picture = next(read_video(path)).picture
    assert picture.size_hw == picture.rgb().shape[:2] == (47, 66)


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "vp9.webm", "mjpeg.avi"])
def test_a_cut_off_file_gives_its_frames_and_then_says_where_it_broke(tmp_path, name):
    path = write_video(tmp_path / name, crowd(60), **FORMATS[name])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    frames, message = read_until_damage(path)
    assert 20 < len(frames) < 50
    assert all(people_in(frame.picture.rgb()) == frame.index % 13 for frame in frames[:-3])
    assert name in message and f"{int(frames[-1].time_s)}." in message


def test_frames_after_a_damaged_stretch_keep_their_numbers(tmp_path):
    path = write_video(tmp_path / "v.mp4", crowd(60))
    with av.open(path) as container:
        spans = [(packet.pos, packet.size) for packet in container.demux()][23:26]
    data = bytearray(path.read_bytes())
    for start, size in spans:
        data[start : start + size] = b"\xff" * size
    path.write_bytes(data)
    frames, message = read_until_damage(path)
    assert "damaged near frame 2" in message or "damaged near frame 1" in message
    after = [(f.index, people_in(f.picture.rgb())) for f in frames if f.time_s > 2.95]
    assert after == [(index, index % 13) for index in range(30, 60)]


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv"])
def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path, name):
    def add_sound(stream):
        sound = stream.container.add_stream("aac", 8000)
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 40_000), np.float32), "fltp", "stereo")
        silence.sample_rate, silence.pts = 8000, 0
        stream.container.mux([*sound.encode(silence), *sound.encode(None)])

    assert len(read(write_video(tmp_path / name, crowd(10), prepare=add_sound))) == 10


@pytest.mark.parametrize(("name", "content"), [("a.mp4", b""), ("notes.txt", b"words\n" * 999)])
def test_what_is_no_video_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    frames, message = read_until_damage(tmp_path / name)
    assert not frames and name in message
