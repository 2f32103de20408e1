"""A run's folder, and the rule that it holds one experiment and has one writer."""

import contextlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
from absl import logging
from ml_collections import ConfigDict

from lstn_jax.errors import InputError
from lstn_jax.files import remove_drafts, write_json
from lstn_jax.settings import adopt, flatten

FORMAT_VERSION = 6
# The format version that brought each preset's present recipe, and the settings of a recipe.
RECIPE_SINCE = {"fast": 6, "large": 4, "csrnet": 5}
RECIPE = (
    *("model.", "optimizer.", "augment.", "stage"),
    *("loss.regression", "loss.sigma_px", "loss.crowd_discount"),
)
# What runs did before these settings existed.
UNRECORDED = {
    "calibrate_nearby": False,
    "optimizer.method": "adam",
    "augment.sharpness": 0.0,
    "augment.stretch": 0.0,
    "augment.pasted_share": 0.0,
    "stage1.hint_weight": 0.0,
}
RESULTS = ("checkpoints", "model", "metrics.json", "summary.png")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def read(self, name: str) -> dict[str, Any]:
        """One of its JSON files; empty if that is not written yet."""
        file = self.path / name
        try:
            value = json.loads(file.read_bytes())
            if not isinstance(value, dict):
                raise ValueError("not a JSON object")
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise InputError(
                f"{file}: is damaged ({error}). Restore it, or choose another --workdir."
            ) from error
        return value

    def continued(self, config: ConfigDict, saved: dict[str, Any]) -> ConfigDict:
        """A copy. A run of an earlier release keeps the recipe that it began with."""
        config = config.copy_and_resolve_references()
        version = saved.get("format_version", 1)
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self.path}: has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade lstn-jax."
            )
        if not saved or version == FORMAT_VERSION:
            return config
        unrecorded = UNRECORDED.keys() - flatten(saved).keys()
        config.update_from_flattened_dict({name: UNRECORDED[name] for name in unrecorded})
        if saved.get("preset") == config.preset and version < RECIPE_SINCE.get(config.preset, 0):
            config.keep_better &= version > 1
            adopt(config, saved, RECIPE)
            logging.info("This run keeps the network and the recipe of the release that began it.")
        return config

    def require_same(self, settings: dict[str, Any]) -> None:
        """That each of these is as the run recorded it, if it has begun."""
        saved = flatten(self.read("config.json"))
        wanted = flatten(json.loads(json.dumps(settings)))
        differences = [
            f"  {name}: {saved[name]!r} there, {value!r} now"
            for name, value in wanted.items()
            if name in saved and saved[name] != value and name != "format_version"
        ]
        if saved and "preset" not in saved:
            raise InputError(f"{self.path}: its config.json is not ours. Choose another --workdir.")
        if differences:
            raise InputError(
                f"{self.path}: holds a run with other settings, and was left as it is.\n"
                + "\n".join(differences)
                + "\nGive the same settings and data to resume it, or choose another --workdir."
            )

    @contextlib.contextmanager
    def claim(self, settings: dict[str, Any]) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
        except filelock.Timeout as error:
            raise InputError(
                f"{self.path}: another run is using it. Stop that one, or choose another --workdir."
            ) from error
        with lock:
            self.require_same(settings)
            if not (self.path / "config.json").exists():
                self._require_no_results()
                write_json(self.path / "config.json", settings)
            for name in ("config.json", *RESULTS):
                remove_drafts(self.path / name)
            yield

    def _require_no_results(self) -> None:
        for name in RESULTS:
            if (self.path / name).exists():
                raise InputError(
                    f"{self.path}: holds `{name}` but no config.json, so it is not a run to "
                    "resume. Choose another --workdir."
                )
