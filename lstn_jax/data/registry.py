"""Builders by name. TFDS's own lookup asks a cloud bucket about names that it does not know."""

import functools
import importlib.util
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from lstn_jax.annotations.clip import Splits
from lstn_jax.config_files import load_config
from lstn_jax.data.builder import FramePairs
from lstn_jax.errors import InputError
from lstn_jax.files import bundled_folder
from lstn_jax.ops.preprocessing import USUAL_HW

_READERS: dict[str, Callable[..., Splits]] = {}  # The user's own.


def register_dataset(name: str, read_clips: Callable[..., Splits]) -> None:
    """Adds a dataset, read by `read_clips(folder, **options)`. A second call replaces the first."""
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in _bundled_files():
        raise InputError(
            f"A dataset cannot be registered as {name!r}. Use lower-case letters, digits and "
            f"underscores, and none of: {', '.join(_bundled_files())}."
        )
    _READERS[name] = read_clips


def _bundled_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(bundled_folder("tfds_builders").glob("[!_]*.py"))}


@functools.cache  # TFDS refuses a second class of one name.
def builder_class(name: str) -> type[FramePairs]:
    """That of a registered dataset, or `Builder` from the file of that name in `tfds_builders/`."""
    if name in _READERS:
        return _registered_builder(name)
    files = _bundled_files()
    if name not in files:
        raise InputError(
            f"There is no dataset {name!r}. Choose from: {', '.join([*files, *_READERS])}; "
            "or call `register_dataset` in your config."
        )
    # Loaded by path, since the folder lies inside the package only in a wheel.
    spec = importlib.util.spec_from_file_location(f"lstn_builder_{name}", files[name])
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Builder


def _registered_builder(dataset: str) -> type[FramePairs]:
    class Builder(FramePairs):
        """A dataset of the user's own."""

        name = f"lstn_{dataset}"
        VERSION = "1.0.0"
        HOMEPAGE = ""
        CITATION = ""

        @staticmethod
        def read_clips(folder: Path, *args: Any, **options: Any) -> Splits:
            splits = _READERS[dataset](folder, **options)
            _check_splits(splits, f"{folder}: the reader of {dataset!r}")
            return splits

    return Builder


def _check_splits(splits: Splits, reader: str) -> None:
    """What would otherwise fail far from its cause, or pair the wrong frames without a sign."""
    if set(splits) not in ({"train"}, {"train", "test"}):
        raise InputError(f"{reader} gives {list(splits)}. Give 'train', and perhaps 'test'.")
    names = set()
    for clip in (clip for clips in splits.values() for clip in clips):
        if clip.name in names:
            raise InputError(f"{reader} gives two clips named {clip.name!r}. Rename one.")
        names.add(clip.name)
        if list(clip.heads_xy) != sorted(clip.heads_xy):
            raise InputError(f"{reader} gives {clip.name}'s frames out of order. Sort them.")
        for index, heads in clip.heads_xy.items():
            if not isinstance(heads, np.ndarray) or heads.shape[1:] != (2,):
                raise InputError(
                    f"{reader} gives heads of type {type(heads).__name__} and shape "
                    f"{np.shape(heads)} for frame {index} of {clip.name}. Give an array [N, 2]."
                )


def builder_for(dataset: ConfigDict, data: Path, **settings: Any) -> FramePairs:
    """From a config's `dataset` section, with `settings` in place of its own."""
    own = {key: dataset[key] for key in ("working_hw", "grid_hw", "beta")}
    own["working_hw"] = own["working_hw"] or USUAL_HW
    return builder_class(dataset.name)(data, **{**own, **dataset.options, **settings})


def clips_for(dataset: ConfigDict, data: Path) -> Splits:
    """The same dataset's clips, with nothing hashed or prepared."""
    return builder_class(dataset.name).find_clips(data, **dataset.options)


def load_builder(name: str, data: str | os.PathLike[str] = "", **settings: Any) -> FramePairs:
    """A dataset's TFDS builder, with the settings of its bundled config unless others are given.

    A registered dataset has no such config, and needs `working_hw`, `grid_hw` and `beta`.
    """
    if name in _READERS:
        return builder_class(name)(data, **settings)
    builder_class(name)  # An unknown name is reported as a dataset, not as a config.
    config = load_config(str(bundled_folder("configs") / f"{name}.py"))
    return builder_for(config.dataset, Path(data), **settings)
