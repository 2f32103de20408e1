"""UCSD. The paper reports MAE 1.07 and RMSE 1.39.

python -m lstn_jax.main --config=configs/ucsd.py --data=DIR --workdir=RUN
"""

from ml_collections import ConfigDict

from lstn_jax.presets import MILD, make_config


def get_config(preset: str = "paper") -> ConfigDict:
    # The paper's 952x632 gives a map that does not divide into its 2x2 blocks.
    working_hw = (640, 960) if preset == "paper" else (320, 480)
    config = make_config(preset, name="ucsd", working_hw=working_hw, grid_hw=(2, 2))
    if preset == "fast":  # Here, from scratch validates better than from the shipped model.
        config.model.update(regressor="light", pretrained=False)
        config.loss.regression = "poisson"
        config.augment.update(MILD)
        config.stage1.learning_rate = 3e-3
        config.schedules.short.update(stage1={"steps": 4_000}, stage2={"steps": 100})
    return config
