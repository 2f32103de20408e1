"""Your own camera. `docs/own-data.md` describes the folder and the options.

lstn train --config=configs/custom.py --data=DIR --workdir=RUN
"""

from ml_collections import ConfigDict
from ml_collections.config_dict import placeholder

from lstn_jax.presets import make_config


def get_config(preset: str = "fast") -> ConfigDict:
    options = {"person_class": "", "boxes": "auto", "unmarked_is_empty": False, "labels": ""}
    if preset == "fast":  # The data decides its working size, and how much to paste.
        config = make_config(preset, name="custom", options=options)
        config.stage1.steps_per_frame = 6
        config.augment.pasted_share = placeholder(float)
        config.stage1.fixed_layers = config.stage2.fixed_layers = 0  # It may be any kind of camera.
    else:
        config = make_config(preset, name="custom", working_hw=(480, 640), options=options)
    config.keep_better = config.calibrate_nearby = True
    return config
