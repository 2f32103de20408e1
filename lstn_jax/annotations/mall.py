"""Mall, as its publisher ships it."""

from pathlib import Path

from lstn_jax.annotations.clip import Clip, Splits
from lstn_jax.annotations.layout import existing_frames, find_once
from lstn_jax.annotations.matlab import matlab_file, points_by_frame

TRAINING_SHARE = 800 / 2000


def read_mall(folder: Path) -> Splits:
    """The whole frame counts: the publisher's mask leaves out heads that its own counts include."""
    labels = find_once(folder, "mall_gt.mat")
    with matlab_file(labels, "`frame{i}.loc`") as variables:
        heads_xy = points_by_frame(variables["frame"])

    def clip(indices: range) -> Clip:
        paths = [labels.parent / "frames" / f"seq_{index + 1:06}.jpg" for index in indices]
        return Clip(
            name=f"frames_{indices.start + 1}-{indices.stop}",
            frames=existing_frames(paths),
            heads_xy=dict(enumerate(heads_xy[indices.start : indices.stop])),
        )

    cut = round(len(heads_xy) * TRAINING_SHARE)
    return {"train": [clip(range(cut))], "test": [clip(range(cut, len(heads_xy)))]}
