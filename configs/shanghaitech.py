"""ShanghaiTech B, or A with --config.dataset.options.part=A.

python -m lstn_jax.main --config=configs/shanghaitech.py --data=DIR --workdir=RUN
"""

from ml_collections import ConfigDict

from lstn_jax.presets import make_config


def get_config(preset: str = "fast") -> ConfigDict:
    return make_config(preset, name="shanghaitech", working_hw=(768, 1024), options={"part": "B"})
