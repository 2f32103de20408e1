"""From `--config` and its overrides to a config."""

import ast
import difflib
import runpy
from collections.abc import Mapping
from pathlib import Path

from ml_collections import ConfigDict

from lstn_jax.errors import InputError
from lstn_jax.files import bundled_folder
from lstn_jax.settings import flatten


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
