"""Your own camera. `docs/own-data.md` describes the folder and the options.

lstn train --config=configs/custom.py --data=DIR --workdir=RUN
"""

from ml_collections import ConfigDict

from lstn_jax.presets import make_config


def get_config(preset: str = "fast") -> ConfigDict:
    options = {"person_class": "", "boxes": "auto", "unmarked_is_empty": False, "labels": ""}
    config = make_config(preset, name="custom", options=options)
    config.keep_better = True
    if preset == "fast":
        config.stage1.steps_per_frame = 6
    return config
