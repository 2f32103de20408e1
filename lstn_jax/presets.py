"""Every setting and its default. `docs/training.md` says what each one does."""

from typing import Any

from ml_collections import ConfigDict
from ml_collections.config_dict import placeholder

from lstn_jax.errors import InputError

MILD = {"zoom": (0.8, 1.25), "zoomed_share": 0.5, "gain": 0.2, "recoloured_share": 0.0}
STRONG = {"zoom": (0.7, 1.4), "zoomed_share": 0.7, "gain": 0.3, "recoloured_share": 0.5}


def _schedules(
    full: tuple[int, int], short: tuple[int, int], **short_stage1: Any
) -> dict[str, Any]:
    """The steps of each stage. "short" is for a machine with no accelerator."""
    return {
        "full": {"stage1": {"steps": full[0]}, "stage2": {"steps": full[1]}},
        "short": {"stage1": {"steps": short[0], **short_stage1}, "stage2": {"steps": short[1]}},
    }


def _recipe(
    regressor: str, batch_size: int, rate: float, crop_px: int, **changes: Any
) -> dict[str, Any]:
    stage1 = {"batch_size": batch_size, "learning_rate": rate, "crop_hw": (crop_px, crop_px)}
    recipe = {
        "model": {"regressor": regressor, "pretrained": True},
        "loss": {"regression": "pooled", "sigma_px": 4.0},
        "optimizer": {"weight_decay": 0.05},
        "augment": STRONG,
        "stage1": {**stage1, "fixed_layers": 0},
        "stage2": {"batch_size": min(4, batch_size), "learning_rate": 5e-5, "fixed_layers": 0},
    }
    return {**recipe, **changes}


def _baseline(
    regressor: str, batch_size: int, rate: float, crop_px: int, steps: int
) -> dict[str, Any]:
    """With no LST, and so no second stage."""
    recipe = _recipe(regressor, batch_size, rate, crop_px, augment=MILD)
    recipe["stage1"]["frozen_norm_share"] = 0.0  # None has batch norm.
    return {**recipe, "schedules": _schedules((40_000, 0), (steps, 0))}


# A schedule fills the settings that are left at None.
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "model": {"regressor": "vgg16", "pretrained": True},
        "loss": {"regression": "squared", "sigma_px": 3.0},
        "optimizer": {"weight_decay": 0.0},
        "augment": MILD,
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
    "fast": _recipe("smooth", 8, 2e-3, 256, schedules=_schedules((20_000, 40), (2_500, 40))),
    "accurate": _recipe("resnet18", 8, 3e-3, 224, schedules=_schedules((20_000, 500), (2_500, 40))),
    "large": _recipe(
        "dinov2",
        16,
        3e-3,
        256,
        schedules=_schedules((20_000, 500), (1_000, 20), encoded_crops=2000),
    ),
    "mcnn": _baseline("mcnn", 8, 1e-3, 128, steps=16_000),
    # It sees 284 pixels. On smaller crops it leans on their padding, and overcounts whole frames.
    "csrnet": _baseline("csrnet", 1, 1e-4, 320, steps=2_400),
    "convlstm": _baseline("convlstm", 1, 1e-4, 48, steps=800),
    "biconvlstm": _baseline("biconvlstm", 1, 1e-4, 48, steps=400),
}
PRESETS["large"]["stage2"]["fixed_layers"] = 9  # Tuning on whole frames takes gigabytes.
# `resolve` decides what is None here.
PRESETS["fast"]["stage1"].update(frozen_norm_share=None, fixed_layers=None)
# Stage 2 sees frames that the network knows by heart. Fitted to those, it undercounts all others.
PRESETS["fast"]["stage2"].update(learning_rate=5e-6, fixed_layers=None)
PRESETS["fast"]["optimizer"]["method"] = "muon"
PRESETS["fast"]["augment"] = {**STRONG, "sharpness": 0.5}
CONVLSTM_HW = (128, 160)  # It takes 9 MFLOP a pixel.


def make_config(preset: str, **dataset: Any) -> ConfigDict:
    """A preset, with these settings under `dataset`; with no `working_hw`, the data decides it."""
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    if preset.endswith("convlstm"):
        dataset["working_hw"] = CONVLSTM_HW
    config = ConfigDict(
        {
            "preset": preset,
            "seed": 0,
            "schedule": "auto",
            "dtype": "auto",
            "keep_better": False,
            "calibrate_nearby": False,
            "dataset": {
                "grid_hw": (1, 2),
                "beta": 30.0,
                "validation_share": 0.1,
                "working_hw": placeholder(tuple),
                "options": {},
                **dataset,
            },
            "loss": {"lst_weight": 0.001, "use_similarity": True, "crowd_discount": 0.0},
            "optimizer": {
                "method": "adam",
                "pretrained_rate": 0.1,
                "clip_norm": 5.0,
                "warmup_share": 0.05,
            },
            "augment": dict.fromkeys(
                (
                    "sharpness",
                    "stretch",
                    "pasted_share",
                    "close_share",
                    "empty_share",
                    "cluttered_share",
                    "bleached_share",
                    "degraded_share",
                ),
                0.0,
            ),
            "stage1": {
                "steps": placeholder(int),
                "steps_per_frame": 0,
                "hint_weight": 0.0,
                "encoded_crops": placeholder(int),
                "crop_hw": placeholder(tuple),
                "fixed_layers": placeholder(int),
                "frozen_norm_share": 0.25,
            },
            "stage2": {"steps": placeholder(int), "frozen_norm_share": 1.0},
        }
    )
    config.update(ConfigDict(PRESETS[preset]))
    left_open = {
        "stage1.frozen_norm_share": float,
        "stage1.fixed_layers": int,
        "stage2.fixed_layers": int,
    }
    for name, kind in left_open.items():
        if config[name] is None:  # With a type, so that a flag can set it.
            config.update_from_flattened_dict({name: placeholder(kind)})
    return config
