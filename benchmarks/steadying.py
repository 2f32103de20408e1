"""What skipping and steadying cost in accuracy, on a dataset's validation frames.

python benchmarks/steadying.py --config=configs/mall.py:fast --data=DIR --model=RUN --fps=2
python benchmarks/steadying.py --config=configs/ucsd.py:fast --data=DIR --model=RUN --fps=10
"""

import argparse
from collections.abc import Sequence

import numpy as np

from lstn_jax import CrowdCounter
from lstn_jax.annotations.clip import Clip
from lstn_jax.cli.dataset_flags import add_dataset_flags, read_dataset_flags
from lstn_jax.data.registry import clips_for
from lstn_jax.data.splits import hold_out
from lstn_jax.inference.predictor import Predictor
from lstn_jax.models.saved import read_model
from lstn_jax.ops.region import counted_cells


class TalliedPredictor(Predictor):
    calls = 0

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        self.calls += 1
        return super().__call__(frames)


def errors(counter: CrowdCounter, clips: Sequence[Clip], fps: float, every_frame: bool) -> list:
    found = []
    for clip in clips:
        camera, indices = counter.session(every_frame=every_frame), list(clip.heads_xy)
        for index, frame in zip(indices, clip.frames.read(indices), strict=True):
            density = camera.count(frame, index / fps).density
            count = density[counted_cells(clip.roi, density.shape)].sum()
            found.append(count - len(clip.heads_xy[index]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_dataset_flags(parser)
    parser.add_argument("--model", required=True)
    parser.add_argument("--fps", type=float, required=True, help="the dataset's frame rate")
    parser.add_argument("--share", type=float, default=0.1, help="of the training frames, held out")
    parser.set_defaults(overrides={})
    args = parser.parse_args()
    config, data = read_dataset_flags(args)
    _, clips = hold_out(clips_for(config.dataset, data)["train"], args.share)
    for label, every_frame in (("--every_frame", True), ("default", False)):
        predictor = TalliedPredictor(read_model(args.model))
        found = errors(CrowdCounter(predictor), clips, args.fps, every_frame)
        print(
            f"{label:14} MAE {np.abs(found).mean():.3f}, bias {np.mean(found):+.2f}; "
            f"the network ran on {predictor.calls} of {len(found)} frames"
        )


if __name__ == "__main__":
    main()
