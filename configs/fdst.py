"""FDST. The paper reports MAE 3.35 and RMSE 4.45.

python -m lstn_jax.main --config=configs/fdst.py --data=DIR --workdir=RUN
"""

from ml_collections import ConfigDict

from lstn_jax.presets import make_config


def get_config(preset: str = "paper") -> ConfigDict:
    return make_config(preset, name="fdst", working_hw=(360, 640))
