"""Mall. The paper reports MAE 2.00 and RMSE 2.50.

python -m lstn_jax.main --config=configs/mall.py --data=DIR --workdir=RUN
"""

from ml_collections import ConfigDict

from lstn_jax.presets import make_config


def get_config(preset: str = "paper") -> ConfigDict:
    config = make_config(preset, name="mall", working_hw=(480, 640))
    if preset == "fast":
        config.augment.pasted_share = 0.25
    return config
