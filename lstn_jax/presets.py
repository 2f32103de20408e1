"""Every setting and its default. `docs/training.md` says what each one does."""

from typing import Any

from ml_collections import ConfigDict
from ml_collections.config_dict import placeholder

from lstn_jax.errors import InputError

# A schedule fills the settings that are left at None. "short" is for a machine with no accelerator.
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "model": {"regressor": "vgg16", "pretrained": True},
        "loss": {"regression": "squared", "sigma_px": 3.0},
        "optimizer": {"weight_decay": 0.0},
        "augment": {"zoom": (0.8, 1.25), "zoomed_share": 0.5, "gain": 0.2, "recoloured_share": 0.0},
        "stage1": {"batch_size": 5, "learning_rate": 1e-3},
        "stage2": {"batch_size": 5, "learning_rate": 1e-4, "fixed_layers": 10},
        "schedules": {
            "full": {
                "stage1": {"steps": 20_000, "crop_hw": (256, 256), "fixed_layers": 0},
                "stage2": {"steps": 2_000},
            },
            "short": {
                "stage1": {"steps": 3_000, "crop_hw": (192, 128), "fixed_layers": 4},
                "stage2": {"steps": 60},
            },
        },
    },
    "fast": {
        "model": {"regressor": "light", "pretrained": False},
        "loss": {"regression": "poisson", "sigma_px": 4.0},
        "optimizer": {"weight_decay": 0.2},
        "augment": {"zoom": (0.7, 1.4), "zoomed_share": 0.7, "gain": 0.3, "recoloured_share": 0.5},
        "stage1": {
            "batch_size": 8,
            "learning_rate": 3e-3,
            "crop_hw": (256, 256),
            "fixed_layers": 0,
        },
        "stage2": {"batch_size": 4, "learning_rate": 5e-5, "fixed_layers": 0},
        "schedules": {
            "full": {"stage1": {"steps": 20_000}, "stage2": {"steps": 500}},
            "short": {"stage1": {"steps": 4_000}, "stage2": {"steps": 100}},
        },
    },
}


def make_config(preset: str, **dataset: Any) -> ConfigDict:
    """A preset, with these settings under `dataset`; `name` and `working_hw` are required."""
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    config = ConfigDict(
        {
            "preset": preset,
            "seed": 0,
            "schedule": "auto",
            "dtype": "auto",
            "dataset": {
                "grid_hw": (1, 2),
                "beta": 30.0,
                "validation_share": 0.1,
                "options": {},
                **dataset,
            },
            "loss": {"lst_weight": 0.001, "use_similarity": True},
            "optimizer": {"pretrained_rate": 0.1, "clip_norm": 5.0, "warmup_share": 0.05},
            "stage1": {
                "steps": placeholder(int),
                "crop_hw": placeholder(tuple),
                "fixed_layers": placeholder(int),
                "frozen_norm_share": 0.25,
            },
            "stage2": {"steps": placeholder(int), "frozen_norm_share": 1.0},
        }
    )
    config.update(ConfigDict(PRESETS[preset]))
    return config
