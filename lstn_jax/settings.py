"""From `--config` and its overrides to a complete, checked set of settings."""

import ast
import difflib
import math
import runpy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from lstn_jax.errors import InputError
from lstn_jax.files import bundled_folder


def load_config(spec: str, overrides: Mapping[str, str] | None = None) -> ConfigDict:
    """`spec` is FILE.py or FILE.py:PRESET. Overrides map dotted names to values as typed."""
    stem, found, preset = spec.rpartition(".py:")
    path = _find_config(Path(f"{stem}.py" if found else spec).expanduser())
    get_config = runpy.run_path(str(path)).get("get_config")
    if get_config is None:
        raise InputError(f"{path}: defines no `get_config`. Start from a copy of configs/mall.py.")
    config = get_config(preset) if found else get_config()
    for name, text in (overrides or {}).items():
        _override(config, name, text)
    return config


def _find_config(path: Path) -> Path:
    bundled = bundled_folder("configs")
    if path.suffix == ".py" and path.is_file():
        return path
    if path.parent in (Path("configs"), Path()) and (bundled / path.name).is_file():
        return bundled / path.name
    names = ", ".join(sorted(f"configs/{file.name}" for file in bundled.glob("*.py")))
    raise InputError(f"{path}: there is no such config. Give a Python file, or one of: {names}.")


def _override(config: ConfigDict, name: str, text: str) -> None:
    known = flatten(config.to_dict())
    if name == "preset":
        raise InputError(
            f"--config.preset: a preset follows the file, as in --config=FILE.py:{text}"
        )
    if name not in known:
        close = difflib.get_close_matches(name, known, n=1, cutoff=0.4)
        hint = f"Did you mean --config.{close[0]}?" if close else "See docs/training.md."
        raise InputError(f"--config.{name}: there is no such setting. {hint}")
    *parents, key = name.split(".")
    section = config[".".join(parents)] if parents else config
    kind = section.get_type(key)
    try:
        value = text if kind is str else ast.literal_eval(text.capitalize())
        if value is None or (kind is not bool and isinstance(value, bool)):
            raise TypeError
        section[key] = tuple(value) if kind is tuple else value
    except (ValueError, SyntaxError, TypeError) as error:
        example = "" if known[name] is None else f", such as {known[name]!r}"
        raise InputError(
            f"--config.{name}={text}: give a value of type {kind.__name__}{example}."
        ) from error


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
    if config.stage1.frozen_norm_share is None:  # The shipped model's statistics are settled.
        from_shipped = config.model.pretrained and config.model.regressor == "pyramid"
        config.stage1.frozen_norm_share = 1.0 if from_shipped else 0.25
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
    **dict.fromkeys(("fixed_layers", "lst_weight", "pretrained_rate"), _NOT_NEGATIVE),
    **dict.fromkeys(("encoded_crops", "steps", "steps_per_frame", "weight_decay"), _NOT_NEGATIVE),
    **dict.fromkeys(("crowd_discount", "frozen_norm_share", "gain", "warmup_share"), _SHARE),
    **dict.fromkeys(("recoloured_share", "zoomed_share", "close_share"), _SHARE),
    **dict.fromkeys(("cluttered_share", "empty_share", "bleached_share", "degraded_share"), _SHARE),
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
