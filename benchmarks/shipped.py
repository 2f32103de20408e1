"""A shipped model on cameras that it never trained on.

python -m benchmarks.shipped --model=fast --mall=DIR --ucsd=DIR --shanghaitech=DIR [--every=N]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from lstn_jax import CrowdCounter, runtime

CHANGES = {
    "half the size": lambda f: cv2.resize(f, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "twice": lambda f: cv2.resize(f, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC),
    "four times": lambda f: cv2.resize(f, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC),
    "bars at the sides": lambda f: np.pad(f, ((0, 0), (f.shape[1] // 6,) * 2, (0, 0))),
    "bars all round": lambda f: np.pad(f, ((len(f) // 4,) * 2, (f.shape[1] // 4,) * 2, (0, 0))),
}
FRAMES_CHANGED = 8


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="fast")
    parser.add_argument("--every", type=int, default=1, help="score every n-th test frame")
    for name in ("mall", "ucsd", "shanghaitech"):
        parser.add_argument(f"--{name}", type=Path, metavar="DIR")
    args = parser.parse_args()
    runtime.configure()

    from lstn_jax.data.registry import builder_class
    from lstn_jax.data.splits import frame_count, hold_out, thin_out
    from lstn_jax.evaluation import evaluate

    counter = CrowdCounter.load(args.model)
    for name in ("shanghaitech", "mall", "ucsd"):
        if not (folder := getattr(args, name)):
            continue
        splits = builder_class(name).find_clips(folder)
        if name == "shanghaitech":
            clips = hold_out(splits["train"], 0.1)[1]
        else:
            clips = thin_out(splits["test"], -(-frame_count(splits["test"]) // args.every))
        row = "MAE {mae:.2f}, RMSE {rmse:.2f}, bias {bias:+.2f} on {frames} frames"
        print(f"{name}:", row.format(**evaluate(counter.model, clips).scores()), flush=True)
        if name == "mall":
            few = thin_out(splits["train"], FRAMES_CHANGED)
            frames = [frame for clip in few for frame in clip.frames.read(list(clip.heads_xy))]
            plain = sum(counter.count(frame).count for frame in frames)
            for label, change in CHANGES.items():
                changed = sum(counter.count(change(frame)).count for frame in frames)
                print(f"  {label}: {changed / plain - 1:+.1%}", flush=True)


if __name__ == "__main__":
    main()
