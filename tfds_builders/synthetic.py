from pathlib import Path

from lstn_jax.annotations.clip import Splits
from lstn_jax.data.builder import FramePairs
from lstn_jax.data.generated import generate_clip
from lstn_jax.ops.preprocessing import Size

FIRST_SEED = {"train": 0, "test": 1_000_000}


class Builder(FramePairs):
    """Generated crowds. Each clip is a scene of its own, so the test scenes are new."""

    name = "lstn_synthetic"
    VERSION = "1.0.0"
    HOMEPAGE = ""
    CITATION = ""

    @staticmethod
    def read_clips(
        folder: Path, train_clips: int, test_clips: int, frames: int, frame_hw: Size
    ) -> Splits:
        return {
            split: [
                generate_clip(FIRST_SEED[split] + number, frames=frames, frame_hw=frame_hw)
                for number in range(clips)
            ]
            for split, clips in (("train", train_clips), ("test", test_clips))
        }
