"""Error against the labels that a user gives, with Mall or UCSD standing in for their camera.

python -m benchmarks.own_camera --config=configs/mall.py --data=DIR --out=FOLDER --adapt

The training frames become a video, and a random draw of their labels a CSV. The ordinary commands
fit a model, which is then scored on the test split. With --skip_test, the video ends at 60% of the
training frames, and the rest are scored. Finished runs in FOLDER are kept.
"""

import argparse
import collections
import json
import re
import time
from pathlib import Path

import av
import numpy as np
from natsort import natsorted

from benchmarks.measure import LSTN, run_command
from lstn_jax import runtime
from lstn_jax.cli.dataset_flags import add_dataset_flags, read_dataset_flags

TOTALS = 5


def write_video(clips, path):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 10, {"crf": "14", "preset": "veryfast"})
        for clip in clips:
            for pixels in clip.frames.read(list(clip.heads_xy)):
                if not stream.codec_context.is_open:
                    stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())


def write_region(roi, path):
    import cv2

    outline = max(cv2.findContours(roi.astype(np.uint8), cv2.RETR_EXTERNAL, 2)[0], key=len)
    zone = {"name": "counted", "polygon": (outline[:, 0] + 0.5).tolist()}
    path.write_text(json.dumps({"zones": [zone]}))


def plot(folder):
    """Each draw in the folder, and their means, as `labels.png`."""
    from matplotlib.figure import Figure

    errors = collections.defaultdict(list)
    for path in folder.glob("*.json"):
        errors[path.stem.partition("_")[0]].append(json.loads(path.read_text())["mae"])
    names = natsorted(errors, key=lambda name: (name.startswith("points"), name))
    axes = Figure(figsize=(6, 3), layout="constrained").add_subplot()
    labels = [re.sub(r"points(\d+)", r"points in \1 frames", name) for name in names]
    axes.plot(labels, [np.mean(errors[name]) for name in names])
    for place, name in enumerate(names):
        axes.plot([place] * len(errors[name]), errors[name], "o", color="tab:blue", alpha=0.5)
    axes.set(xlabel="what the user gives", ylabel="MAE", ylim=(0, None))
    axes.figure.savefig(folder / "labels.png", dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add_dataset_flags(parser)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--points", type=int, nargs="*", default=[], help="labelled frames")
    parser.add_argument("--adapt", action="store_true", help="with nothing, and with five totals")
    parser.add_argument("--draws", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--skip_test", action="store_true")
    parser.add_argument("--flags", nargs=argparse.REMAINDER, default=[], help="for the commands")
    parser.set_defaults(overrides={})
    args = parser.parse_args()
    config, data = read_dataset_flags(args)
    runtime.configure()

    from lstn_jax.data.registry import clips_for
    from lstn_jax.data.splits import hold_out
    from lstn_jax.evaluation import evaluate
    from lstn_jax.models.saved import read_model

    splits = clips_for(config.dataset, data)
    seen, scored = hold_out(splits["train"], 0.4) if args.skip_test else splits.values()
    heads = [heads_xy for clip in seen for heads_xy in clip.heads_xy.values()]
    args.out.mkdir(parents=True, exist_ok=True)
    video = args.out.absolute() / "camera.mp4"
    if not video.exists():
        write_video(seen, video)

    def fit(name, run, command):
        result = args.out / f"{name}.json"
        if not result.exists():
            start = time.perf_counter()
            run_command([*LSTN, *command, f"--workdir={run}", *args.flags])
            seconds = time.perf_counter() - start
            scores = evaluate(read_model(run), scored).scores()
            result.write_text(json.dumps({**scores, "seconds": seconds}))
        row = "MAE {mae:.2f}, RMSE {rmse:.2f}, bias {bias:+.2f} on {frames}; fit in {seconds:.0f}s"
        print(f"{name}:", row.format(**json.loads(result.read_text())), flush=True)

    if args.adapt:
        fit("nothing", args.out / "adapted", ["adapt", video])
    for draw in args.draws:
        order = np.random.default_rng(draw).permutation(len(heads))
        if args.adapt:
            table = args.out / f"totals_draw{draw}.csv"
            table.write_text(
                "frame,count\n" + "".join(f"{n},{len(heads[n])}\n" for n in order[:TOTALS])
            )
            fit(table.stem, args.out / "adapted", ["adapt", video, f"--totals={table}"])
        for frames in args.points:
            folder = args.out / f"points{frames}_draw{draw}"
            if not folder.exists():
                folder.mkdir()
                (folder / video.name).symlink_to(video)
                rows = [f"{n},{x},{y}\n" for n in sorted(order[:frames]) for x, y in heads[n]]
                (folder / "camera.csv").write_text("frame,x,y\n" + "".join(rows))
                if seen[0].roi is not None:
                    write_region(seen[0].roi, folder / "roi.json")
            command = ["train", "--config=configs/custom.py", f"--data={folder}"]
            fit(folder.name, args.out / f"{folder.name}_run", command)
    plot(args.out)


if __name__ == "__main__":
    main()
