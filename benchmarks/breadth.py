"""Time and peak memory of every subcommand and Python call, on a small input and one ten times it.

python -m benchmarks.breadth [NAME ...]

"Cold" has an empty cache: no compiled code and no prepared data. All inputs are generated.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.measure import LSTN, alone, run_command

CUSTOM = "--config=configs/custom.py"
BRIEF = ["--config.stage1.steps=10", "--config.stage2.steps=0"]
LOAD = "from lstn_jax import CrowdCounter, load_model\n"


def python(code):
    return [sys.executable, "-c", LOAD + code]


def jobs(n):
    """By name: what the small input is, and the command for `n` times as much."""
    video, data, count = f"{n}.mp4", f"--data=labelled{n}", [*LSTN, "count"]
    image = f"{n}.jpg"
    return {
        "generate": ("60 frames", [*LSTN, "generate", "out/new.mp4", f"--frames={60 * n}"]),
        "count": ("60 frames", [*count, video]),
        "count --every_frame": ("60 frames", [*count, video, "--every_frame"]),
        "count --overlay": ("60 frames", [*count, video, "--overlay=out/overlay.mp4"]),
        "count, a photo": ("5 megapixels", [*count, image]),
        "report": ("3 days, by the minute", [*LSTN, "report", f"{n}.csv", "--out=out/report.html"]),
        "suggest": ("60 frames", [*LSTN, "suggest", video, "--out=out/suggested"]),
        "inspect": ("20 frames", [*LSTN, "inspect", CUSTOM, data, "--picture=out/labels.png"]),
        "prepare": ("20 frames", [*LSTN, "prepare", CUSTOM, data]),
        "evaluate": (
            "20 frames",
            [*LSTN, "evaluate", CUSTOM, data, "--model=fast", "--split=train"],
        ),
        "train, 10 steps": (
            "20 frames",
            [*LSTN, "train", CUSTOM, data, "--workdir=out/run", *BRIEF],
        ),
        "adapt, 10 steps": (
            "60 frames",
            [*LSTN, "adapt", video, "--workdir=out/run", "--teacher=fast", "--frames=20", *BRIEF],
        ),
        "tables --no_train": ("1 run", [*LSTN, "tables", f"--workdir=grid{n}", "--no_train"]),
        "export": (
            "640x480",
            [*LSTN, "export", "--model=fast", "--out=out/fast.onnx", f"--size={size(640, 480, n)}"],
        ),
        "`load_model`": ("1 call", python(f"for _ in range({n}): load_model('fast')")),
        "`counter.count`": ("5 megapixels", python(f"CrowdCounter.load().count('{image}')")),
        "`counter.stream`": ("60 frames", python(f"list(CrowdCounter.load().stream('{video}'))")),
        "`camera.count`": (
            "60 frames",
            python(
                "import av\ncamera = CrowdCounter.load().session()\n"
                f"for frame in av.open('{video}').decode():\n"
                "    camera.count(frame.to_ndarray(format='rgb24'), frame.time)"
            ),
        ),
    }


def size(width, height, n):
    return f"{round(width * n**0.5)}x{round(height * n**0.5)}"


def write_inputs(n):
    import cv2

    from lstn_jax.data.generated import generate_clip
    from lstn_jax.video.images import to_jpeg

    run_command([*LSTN, "generate", f"{n}.mp4", f"--frames={60 * n}"])
    clip, folder = generate_clip(0, frames=20 * n, frame_hw=(480, 640)), Path(f"labelled{n}")
    folder.mkdir()
    for index, frame in enumerate(clip.frames.read(list(clip.heads_xy))):
        (folder / f"{index}.jpg").write_bytes(to_jpeg(frame, quality=90))
    rows = [f"{index}.jpg,{x},{y}\n" for index, heads in clip.heads_xy.items() for x, y in heads]
    (folder / "heads.csv").write_text("image,x,y\n" + "".join(rows))
    photo = cv2.resize(frame, tuple(map(int, size(2582, 1936, n).split("x"))))
    Path(f"{n}.jpg").write_bytes(to_jpeg(photo, quality=90))

    start = datetime(2027, 1, 1, tzinfo=UTC)
    rows = [
        f"cam,{m},{60 * m},{(start + timedelta(minutes=m)).isoformat()},ok,{m % 50}\n"
        for m in range(3 * 24 * 60 * n)
    ]
    Path(f"{n}.csv").write_text("source,frame,time_s,timestamp,status,count\n" + "".join(rows))


def write_grid(n, run):
    for seed in range(n):
        folder = Path(f"grid{n}/custom/fast/seed{seed}")
        shutil.copytree(run, folder, ignore=shutil.ignore_patterns("checkpoints"))
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps({**config, "seed": seed}))


def measure(command):
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()
    with Path("log").open("w") as log:
        usage = run_command(command, stderr=log)
    return f"{usage.seconds:.1f} s, {usage.peak_mib:.0f} MiB"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="only rows that start with these")
    names = tuple(parser.parse_args().names or [""])
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(LSTN_CACHE=f"{scratch}/cache", PYTHONPATH=str(Path(__file__).parents[1]))
        os.chdir(scratch)
        for n in (1, 10):  # A command's peak memory is never less than that of its parent.
            alone(write_inputs, n)
        print("| | small input | small, cold | small, warm | ten times it, warm |")
        print("| --- | --- | --- | --- | --- |")
        for name, (small, command) in jobs(1).items():
            if not name.startswith(names) or (
                name.startswith("tables") and not Path("grid1").exists()
            ):
                continue
            shutil.rmtree("cache", ignore_errors=True)
            cells = [measure(command), measure(command), measure(jobs(10)[name][1])]
            print(f"| {name} | {small} | {' | '.join(cells)} |", flush=True)
            if name.startswith("train"):
                for n in (1, 10):
                    write_grid(n, "out/run")


if __name__ == "__main__":
    main()
