"""UCSD. The paper reports MAE 1.07 and RMSE 1.39.

python -m lstn_jax.main --config=configs/ucsd.py --data=DIR --workdir=RUN
"""

from ml_collections import ConfigDict

from lstn_jax.presets import make_config


def get_config(preset: str = "paper") -> ConfigDict:
    # The paper's 952x632 gives a map that does not divide into its 2x2 blocks.
    working_hw = (640, 960) if preset == "paper" else (320, 480)
    config = make_config(preset, name="ucsd", working_hw=working_hw, grid_hw=(2, 2))
    if preset == "fast":  # Its 800 frames are 80 seconds of a few crowds.
        config.augment.pasted_share = 0.7
        config.stage1.crop_hw = (192, 192)
        config.schedules.short.stage1.steps = 2_000
    return config
