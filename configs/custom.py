"""Your own camera. `docs/own-data.md` describes the folder and the options.

lstn train --config=configs/custom.py --data=DIR --workdir=RUN
"""

from ml_collections import ConfigDict

from lstn_jax.presets import make_config


def get_config(preset: str = "fast") -> ConfigDict:
    options = {"person_class": "", "boxes": "auto", "unmarked_is_empty": False, "labels": ""}
    return make_config(preset, name="custom", working_hw=(480, 640), options=options)
