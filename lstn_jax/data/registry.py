"""Builders by name. TFDS's own lookup asks a cloud bucket about names that it does not know."""

import functools
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from lstn_jax.annotations.clip import Splits
from lstn_jax.data.builder import FramePairs
from lstn_jax.errors import InputError
from lstn_jax.files import bundled_folder
from lstn_jax.settings import load_config


@functools.cache
def builder_class(name: str) -> type[FramePairs]:
    """`Builder` from the file of that name in `tfds_builders/`."""
    files = {path.stem: path for path in bundled_folder("tfds_builders").glob("[!_]*.py")}
    if name not in files:
        raise InputError(f"There is no dataset {name!r}. Choose from: {', '.join(sorted(files))}.")
    # Loaded by path, since the folder lies inside the package only in a wheel.
    spec = importlib.util.spec_from_file_location(f"lstn_builder_{name}", files[name])
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Builder


def builder_for(dataset: ConfigDict, data: Path, **settings: Any) -> FramePairs:
    """From a config's `dataset` section, with `settings` in place of its own."""
    own = {key: dataset[key] for key in ("working_hw", "grid_hw", "beta")}
    return builder_class(dataset.name)(data, **{**own, **dataset.options, **settings})


def clips_for(dataset: ConfigDict, data: Path) -> Splits:
    """The same dataset's clips, with nothing hashed or prepared."""
    return builder_class(dataset.name).find_clips(data, **dataset.options)


def load_builder(name: str, data: str | os.PathLike[str] = "", **settings: Any) -> FramePairs:
    """A dataset's TFDS builder, with the settings of its bundled config unless others are given."""
    builder_class(name)  # An unknown name is reported as a dataset, not as a config.
    config = load_config(str(bundled_folder("configs") / f"{name}.py"))
    return builder_for(config.dataset, Path(data), **settings)
