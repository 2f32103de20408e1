import csv
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from lstn_jax.inference import charts
from lstn_jax.inference.clock import time_in_name
from lstn_jax.inference.predictor import Predictor
from tests.counting.footage import crowd, scene, white_squares, write_video


def column(rows, name, kind=str):
    return [kind(row[name]) for row in rows]


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


def save_frames(folder, names):
    Path(folder).mkdir()
    for people, name in enumerate(names):
        Image.fromarray(scene(people)).save(Path(folder, name))


def test_a_video_gives_a_row_for_each_frame_and_a_summary(count):
    write_video("v.mp4", crowd(13))
    run = count("v.mp4", "--every_frame")
    assert run.code == 0
    assert run.out.splitlines()[:3] == [
        "source,frame,time_s,timestamp,status,count",
        "v.mp4,0,0.000,,ok,0.0000",
        "v.mp4,1,0.100,,ok,1.0000",
    ]
    assert column(run.rows, "count", float) == list(range(13))
    assert "v.mp4: 13 frames; mean 6.0, peak 12.0 at 1.20 s" in run.err


def test_a_folder_of_frames_is_read_in_natural_order_past_a_broken_one(count):
    save_frames("frames", ["2.png", "9.png", "10.PNG", "11.png"])
    Path("frames/9.png").write_bytes(b"broken")
    Path("frames/._2.png").write_bytes(b"left by macOS")
    run = count("frames", "--every_frame", "--fps=2")
    assert run.code == 3 and "9.png" in run.err
    assert column(run.rows, "count", float) == column(run.rows, "frame", int) == [0, 2, 3]
    assert column(run.rows, "time_s", float) == [0, 1, 1.5]


def test_sources_get_names_of_their_own_that_stay_text(count):
    for folder in ("a", "b", "day/night"):
        Path(folder).mkdir(parents=True)
        write_video(f"{folder}/v.mp4", crowd(1))
    write_video("x=1.mp4", crowd(1))
    run = count("a/v.mp4", "b/v.mp4", "day", "+door=a/v.mp4", "x=1.mp4")
    names = ["a/v.mp4", "b/v.mp4", "day/night/v.mp4", "'+door", "x=1.mp4"]
    assert column(run.rows, "source") == names


def test_a_damaged_source_does_not_stop_the_others(count):
    whole = write_video(Path("whole.mp4"), crowd(40)).read_bytes()
    Path("cut.mp4").write_bytes(whole[: len(whole) // 2])
    Path("empty.mp4").touch()
    run = count("cut.mp4", "empty.mp4", "whole.mp4")
    assert run.code == 3 and "cut.mp4: is cut off" in run.err and "empty.mp4" in run.err
    sources = column(run.rows, "source")
    assert sources.count("whole.mp4") == 40 and 5 < sources.count("cut.mp4") < 30


def test_a_dead_camera_is_marked_and_weighs_in_no_mean(count):
    black = np.zeros_like(scene(0))
    black[:6, :30] = 255  # The recorder's caption.
    alive = [scene(4, seed) for seed in range(10)]
    write_video("v.mp4", [*alive, black, black, *[scene(4)] * 8, alive[1]], fps=1, g="100")
    run = count("v.mp4")
    statuses = column(run.rows, "status")
    assert statuses[:17] == ["ok"] * 10 + ["blank"] * 2 + ["ok"] * 5
    assert statuses[-2:] == ["frozen", "ok"]
    assert "2 blank" in run.err and "mean 4.0" in run.err


def test_clock_times_come_from_the_flags(count):
    write_video("cam7_20250301_235959.mp4", crowd(21))
    run = count("cam7_20250301_235959.mp4", "--every=2", "--start=2025-06-30T23:59:59+02:00")
    expected = ["2025-06-30T23:59:59.000+02:00", "2025-07-01T00:00:01.000+02:00"]
    assert column(run.rows, "timestamp") == expected
    run = count(".", "--every=2", "--time_from_name=%Y%m%d_%H%M%S")
    assert (
        datetime.fromisoformat(run.rows[1]["timestamp"])
        == datetime(2025, 3, 2, 0, 0, 1).astimezone()
    )


def test_snapshots_each_take_the_time_in_their_name(count):
    save_frames("door", ["2025-03-01 0900Z.png", "2025-03-01 1730Z.png"])
    run = count("door", "--time_from_name=%Y-%m-%d %H%M%z")
    assert [row["timestamp"][11:] for row in run.rows] == [
        "09:00:00.000+00:00",
        "17:30:00.000+00:00",
    ]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("ch01_20250301090500_20250301100000.dav", "%Y%m%d%H%M%S"),
        ("cam1_20250301_0905.mp4", "cam1_%Y%m%d_%H%M.mp4"),
        ("cam/2025-03-01/09.05.mp4", "%Y-%m-%d/%H.%M"),
    ],
)
def test_a_time_is_found_anywhere_in_a_name(name, pattern):
    assert time_in_name(Path(name), pattern).replace(tzinfo=None) == datetime(2025, 3, 1, 9, 5)


@pytest.mark.parametrize("flags", [[], ["--every_frame"], ["--every=3"]])
def test_resuming_after_a_crash_anywhere_gives_the_same_file(count, flags):
    moving = [scene(index // 3 % 9, seed=index) for index in range(150)]
    write_video("a.mp4", moving + [scene(2)] * 50, fps=4, g="50")
    write_video("b.mp4", moving[:40], fps=6)
    count("a.mp4", "b.mp4", "--csv=all.csv", *flags)
    whole = Path("all.csv").read_bytes()
    assert b"frozen" in whole or flags == ["--every=3"]
    for share in (0, 0.3, 0.55, 0.77, 0.9, 1):
        Path("part.csv").write_bytes(whole[: int(share * len(whole))])
        assert count("a.mp4", "b.mp4", "--csv=part.csv", "--resume", *flags).code == 0
        assert Path("part.csv").read_bytes() == whole


def test_resuming_does_not_count_a_finished_file_again(count, network_calls):
    write_video("a.mp4", crowd(30))
    count("a.mp4", "--csv=c.csv")
    network_calls.clear()
    assert count("a.mp4", "--csv=c.csv", "--resume").code == 0
    assert not network_calls


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["missing.mp4"], "missing.mp4: no such file"),
        (["v.mp4", "v.mp4"], "Two sources"),
        (["v.mp4", "--csv=old.csv"], "--overwrite"),
        (["v.mp4", "--csv=old.csv", "--resume"], "its columns are 'mine'"),
        (["old.csv", "--csv=link.csv", "--overwrite"], "is an input"),
        (["v.mp4", "--overlay=frames/../v.mp4", "--overwrite"], "is an input"),
        (["frames", "--plot=frames/1.png", "--overwrite"], "is an input"),
        (["empty.mp4", "--csv=old.csv", "--overwrite"], "empty.mp4"),
        (["v.mp4", "--csv=a.csv", "--heads=a.csv"], "both --csv and --heads"),
        (["v.mp4", "--csv=v.mp4/a.csv"], "cannot be written"),
        (["v.mp4", "frames", "--overlay=o.mp4"], "one source"),
        (["v.mp4", "--resume"], "--csv"),
        (["frames", "--every=60"], "--fps"),
        (["v.mp4", "--start=01/02/2025"], "'01/02/2025'"),
        (["v.mp4", "--time_from_name=%Y%m%d"], "v.mp4: its name holds no time"),
        (["v.mp4", "--time_from_name=%H%M"], "whole date"),
    ],
)
def test_a_mistake_is_named_and_changes_no_file(count, flags, cause):
    write_video("v.mp4", crowd(1))
    save_frames("frames", ["1.png"])
    Path("empty.mp4").touch()
    Path("old.csv").write_text("mine")
    os.link("old.csv", "link.csv")

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*.*")}

    before = files()
    run = count(*flags)
    assert run.code == 2 and cause in run.err
    assert files() == before


def test_a_file_url_is_an_input_like_any_path(count):
    video = write_video(Path("a b.mp4").absolute(), crowd(1))
    assert "is an input" in count(video.as_uri(), f"--overlay={video}", "--overwrite").err


def test_the_overlay_keeps_the_sources_times_and_heats_only_the_people(count):
    frames = [scene(3, size_hw=(192, 256))[:191, :255]] * 3
    write_video("v.mkv", frames, times_ms=[0, 100, 750])
    assert count("v.mkv", "--overlay=o.mp4").code == 0
    with av.open("o.mp4") as container:
        decoder = container.streams.video[0].codec_context
        assert (decoder.name, decoder.pix_fmt) == ("h264", "yuv420p")
        drawn = list(container.decode(video=0))
    assert [frame.time for frame in drawn] == [0, 0.1, 0.75]
    colourfulness = np.ptp(drawn[0].to_ndarray(format="rgb24"), axis=2)
    assert colourfulness[70:90, :90].min() > 50 > colourfulness[130:, 130:].max()


def test_heads_are_given_in_the_sources_pixels(count):
    write_video("v.mp4", [scene(people, size_hw=(96, 128)) for people in (0, 1)])
    count("v.mp4", "--every_frame", "--heads=h.csv")
    assert Path("h.csv").read_text().split() == [
        "source,frame,x,y",
        "v.mp4,0,,",
        "v.mp4,1,8.0,40.0",
    ]


def test_a_thinned_plot_keeps_the_peak(count, monkeypatch):
    figures = []
    monkeypatch.setattr(charts, "MOST_POINTS", 10)
    monkeypatch.setattr(charts, "_save", lambda figure, _: figures.append(figure))
    write_video("v.mp4", [scene(9 if index == 37 else 1, index) for index in range(70)])
    count("v.mp4", "--every_frame", "--plot=p.png")
    points = figures[0].axes[0].lines[0].get_xydata()
    assert len(points) <= 11 and points[points[:, 1].argmax()].tolist() == pytest.approx([3.7, 9])


def test_ctrl_c_leaves_every_file_whole(count, monkeypatch):
    def interrupted(_, frames):
        if (density := white_squares(frames)).sum() == 7:
            raise KeyboardInterrupt
        return density

    monkeypatch.setattr(Predictor, "__call__", interrupted)
    write_video("v.mp4", crowd(13))
    outputs = ["--csv=c.csv", "--overlay=o.mp4", "--plot=p.png", "--dwell=d.png"]
    run = count("v.mp4", "--every_frame", *outputs)
    assert run.code == 130 and "7 frames" in run.out
    assert column(rows_of("c.csv"), "count", float) == list(range(7))
    with av.open("o.mp4") as container:
        assert len(list(container.decode(video=0))) == 7
    assert sorted(map(str, Path().iterdir())) == ["c.csv", "d.png", "o.mp4", "p.png", "v.mp4"]


def test_a_closed_pipe_prints_no_traceback(real_model, tmp_path):
    video = write_video(tmp_path / "v.mp4", crowd(40))
    command = [sys.executable, "-m", "lstn_jax.main", "count", video, f"--model={real_model}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        errors = process.stderr.read().decode()
    assert process.returncode == 141 and "Error" not in errors
