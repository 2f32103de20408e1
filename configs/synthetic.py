"""Generated crowds: a small job that needs no data and no download.

python -m lstn_jax.main --config=configs/synthetic.py --workdir=RUN
"""

from ml_collections import ConfigDict

from lstn_jax.presets import make_config


def get_config(preset: str = "fast") -> ConfigDict:
    options = {"train_clips": 100, "test_clips": 10, "frames": 10, "frame_hw": (192, 256)}
    config = make_config(preset, name="synthetic", working_hw=(192, 256), options=options)
    config.stage1.update(steps=500 if preset == "fast" else 1000, crop_hw=(128, 128))
    config.stage2.steps = min(40, config.schedules.full.stage2.steps)
    return config
