"""From a config to a complete, checked set of settings."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from ml_collections import ConfigDict

from lstn_jax.errors import InputError


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[prefix + key] = value
    return flat


def adopt(config: ConfigDict, saved: Mapping[str, Any], prefixes: tuple[str, ...]) -> None:
    """Takes over a run's settings whose names start so."""
    known = flatten(config.to_dict())
    for name, value in flatten(saved).items():
        if name.startswith(prefixes) and name in known:
            config.update_from_flattened_dict(
                {name: tuple(value) if isinstance(value, list) else value}
            )


def resolve(config: ConfigDict, *, accelerated: bool, saved: Mapping[str, Any]) -> ConfigDict:
    """Decides what was left to the hardware, unless `saved`, from the run so far, has."""
    config = config.copy_and_resolve_references()
    by_hardware = {
        "schedule": "full" if accelerated else "short",
        "dtype": "bfloat16" if accelerated else "float32",
    }
    for name, value in by_hardware.items():
        if config[name] == "auto":
            config[name] = saved.get(name, value)
    require(config, "schedule", *one_of(list(config.schedules)))
    for name, value in flatten(config.schedules[config.schedule].to_dict()).items():
        if config[name] is None:
            config.update_from_flattened_dict({name: value})
    del config["schedules"]
    from_shipped = config.model.pretrained and config.model.regressor in ("smooth", "pyramid")
    if config.stage1.frozen_norm_share is None:  # The shipped model's statistics are settled.
        config.stage1.frozen_norm_share = 1.0 if from_shipped else 0.25
    # A short run gains nothing in its first layers, and they would take a third of its time.
    quick = from_shipped and config.model.regressor == "smooth" and config.schedule == "short"
    for stage in (config.stage1, config.stage2):
        if stage.fixed_layers is None:
            stage.fixed_layers = 2 if quick else 0
    check(config)
    return config


Rule = tuple[Callable[[Any], bool], str]


def require(config: ConfigDict, name: str, holds: Callable[[Any], bool], wanted: str) -> None:
    if not holds(config[name]):
        raise InputError(f"--config.{name} is {config[name]!r}. It must be {wanted}.")


def one_of(choices: list[str]) -> Rule:
    return (lambda value: value in choices), f"one of: {', '.join(choices)}"


def _is_pair(value: Any, kind: Any, holds: Callable[[Any], bool]) -> bool:
    return len(value) == 2 and all(isinstance(part, kind) and holds(part) for part in value)


_POSITIVE: Rule = (lambda value: 0 < value < math.inf), "above 0"
_NOT_NEGATIVE: Rule = (lambda value: 0 <= value < math.inf), "0 or more"
_SHARE: Rule = (lambda value: 0 <= value <= 1), "from 0 to 1"
_SIZE: Rule = (
    lambda value: _is_pair(value, int, lambda side: 0 < side <= 4096 and side % 8 == 0),
    "(height, width), each a multiple of 8 up to 4096",
)

# By the last part of a setting's name.
_RULES: dict[str, Rule] = {
    **dict.fromkeys(("batch_size", "beta", "clip_norm", "learning_rate", "sigma_px"), _POSITIVE),
    **dict.fromkeys(("fixed_layers", "pretrained_rate"), _NOT_NEGATIVE),
    **dict.fromkeys(("hint_weight", "lst_weight"), _NOT_NEGATIVE),
    **dict.fromkeys(("encoded_crops", "steps", "steps_per_frame", "weight_decay"), _NOT_NEGATIVE),
    **dict.fromkeys(("crowd_discount", "frozen_norm_share", "gain", "warmup_share"), _SHARE),
    **dict.fromkeys(("recoloured_share", "zoomed_share", "close_share", "sharpness"), _SHARE),
    **dict.fromkeys(("cluttered_share", "empty_share", "bleached_share", "degraded_share"), _SHARE),
    **dict.fromkeys(("pasted_share", "stretch"), _SHARE),
    **dict.fromkeys(("crop_hw", "working_hw"), _SIZE),
    "seed": (lambda value: 0 <= value < 2**31, "from 0 to 2147483647"),
    "dtype": one_of(["auto", "bfloat16", "float32"]),
    "grid_hw": (lambda value: _is_pair(value, int, _POSITIVE[0]), "(rows, columns), each above 0"),
    "validation_share": (lambda value: 0 < value <= 0.5, "above 0 and at most 0.5"),
    "zoom": (
        lambda value: _is_pair(value, int | float, lambda zoom: 0.1 <= zoom <= 10),
        "(least, greatest), each from 0.1 to 10",
    ),
}


def check(config: ConfigDict) -> None:
    for name, value in flatten(config.to_dict()).items():
        if value is not None and (rule := _RULES.get(name.rpartition(".")[2])):
            require(config, name, *rule)
    if config.dataset.working_hw is None:  # It will be chosen to fit the blocks.
        return
    height, width = (side // 8 for side in config.dataset.working_hw)
    require(
        config,
        "dataset.grid_hw",
        lambda grid: height % grid[0] == 0 and width % grid[1] == 0,
        f"a whole division of the density map, which is ({height}, {width})",
    )
