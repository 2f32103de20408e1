from pathlib import Path

from lstn_jax.annotations.clip import Splits
from lstn_jax.annotations.shanghaitech import read_shanghaitech
from lstn_jax.data.builder import FramePairs
from lstn_jax.data.generated import generate_clip

FIRST_SEED = 2_000_000  # Clear of the scenes of the `synthetic` dataset.


class Builder(FramePairs):
    """What the shipped models train on: ShanghaiTech B's training stills, and generated ones."""

    name = "lstn_shipped"
    VERSION = "1.0.0"
    HOMEPAGE = "https://github.com/desenzhou/ShanghaiTechDataset"
    CITATION = "Y. Zhang, D. Zhou, S. Chen, S. Gao and Y. Ma. CVPR 2016."

    @staticmethod
    def read_clips(folder: Path, generated: int) -> Splits:
        seeds = range(FIRST_SEED, FIRST_SEED + generated)
        stills = [generate_clip(seed, frames=1, frame_hw=(768, 1024)) for seed in seeds]
        # Real ones first, so that the same are held out as in the `shanghaitech` dataset.
        return {"train": read_shanghaitech(folder)["train"] + stills}
