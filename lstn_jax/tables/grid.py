"""Which runs a grid holds: their settings and their folders."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from lstn_jax.config_files import load_config
from lstn_jax.errors import InputError
from lstn_jax.presets import PRESETS
from lstn_jax.settings import check
from lstn_jax.tables.published import METHOD_NAMES

# A variant is a preset, or PRESET-CHANGE for one of these, whose variants share a stage 1.
ABLATED = ("paper", "fast")
ABLATIONS: dict[str, dict[str, Any]] = {
    "no_lst": {"loss.lst_weight": 0.0},
    "no_similarity": {"loss.use_similarity": False},
}
STAGE1 = "stage1"


@dataclass(frozen=True, eq=False)
class Run:
    """With `stage1`, it trains stage 2 only, from that run's weights."""

    config: ConfigDict
    folder: Path
    score_test: bool
    stage1: "Run | None" = None


def known_variants() -> list[str]:
    return [*PRESETS, *(f"{preset}-{change}" for preset in ABLATED for change in ABLATIONS)]


def default_variants() -> list[str]:
    presets = {*METHOD_NAMES, *ABLATED, "accurate"}
    return [variant for variant in known_variants() if variant.partition("-")[0] in presets]


@dataclass(frozen=True)
class Grid:
    """Each dataset is a config file, or the name of a bundled one."""

    folder: Path
    datasets: Sequence[str]
    variants: Sequence[str]
    seeds: Sequence[int]
    lambdas: Sequence[float]
    overrides: Mapping[str, str]
    score_test: bool

    def runs(self) -> list[Run]:
        """Seed by seed, so that a grid that is cut short has a figure in most cells."""
        self._check()
        runs: dict[Path, Run] = {}
        for seed in self.seeds:
            for dataset in self.datasets:
                wanted = [self._variant(dataset, variant, seed) for variant in self.variants]
                wanted += [
                    self._swept(dataset, preset, seed, weight)
                    for preset in self._swept_presets()
                    for weight in self.lambdas
                ]
                for run in wanted:
                    runs.setdefault(run.folder, run)
        return list(runs.values())

    def _check(self) -> None:
        if "seed" in self.overrides:
            raise InputError(f"--config.seed: a grid takes --seeds={self.overrides['seed']}.")
        for variant in self.variants:
            if variant not in known_variants():
                choices = ", ".join(known_variants())
                raise InputError(f"--variants: there is no {variant!r}. Choose from: {choices}.")
        if self.lambdas and not self._swept_presets():
            raise InputError(f"--lambdas sweeps {' or '.join(ABLATED)}. Add one to --variants.")
        owners: dict[str, str] = {}
        for dataset in self.datasets:
            name = load_config(_config_file(dataset), self.overrides).dataset.name
            if owners.setdefault(name, dataset) != dataset:
                raise InputError(
                    f"--datasets: {owners[name]} and {dataset} are both the dataset {name!r}. "
                    "Give each its own --workdir."
                )

    def _swept_presets(self) -> list[str]:
        presets = {variant.partition("-")[0] for variant in self.variants}
        return [preset for preset in ABLATED if preset in presets]

    def _variant(self, dataset: str, variant: str, seed: int) -> Run:
        preset, _, change = variant.partition("-")
        if preset not in ABLATED:
            return self._run(dataset, variant, "", seed, {})
        return self._second_stage(dataset, preset, change, seed, ABLATIONS.get(change, {}))

    def _swept(self, dataset: str, preset: str, seed: int, weight: float) -> Run:
        # Two values of lambda are variants already, and are not trained twice.
        own = self._variant(dataset, preset, seed).config.loss.lst_weight
        change = {0.0: "no_lst", own: ""}.get(weight, f"lambda_{weight!r}")
        run = self._second_stage(dataset, preset, change, seed, {"loss.lst_weight": weight})
        return dataclasses.replace(run, score_test=False)

    def _second_stage(
        self, dataset: str, preset: str, change: str, seed: int, settings: dict[str, Any]
    ) -> Run:
        first = self._run(dataset, preset, STAGE1, seed, {"stage2.steps": 0})
        second = self._run(dataset, preset, change, seed, {**settings, "stage1.steps": 0})
        if change:
            _require_stage2(second)
        return dataclasses.replace(second, stage1=dataclasses.replace(first, score_test=False))

    def _run(
        self, dataset: str, preset: str, change: str, seed: int, settings: dict[str, Any]
    ) -> Run:
        config = load_config(f"{_config_file(dataset)}:{preset}", self.overrides)
        config.update_from_flattened_dict({**settings, "seed": seed})
        config.keep_better = config.calibrate_nearby = False  # The tables are of training alone.
        check(config)
        variant = f"{preset}-{change}" if change else preset
        folder = self.folder / config.dataset.name / variant / f"seed{seed}"
        return Run(config, folder, self.score_test)


def _config_file(dataset: str) -> str:
    return dataset if dataset.endswith(".py") else f"configs/{dataset}.py"


def _require_stage2(run: Run) -> None:
    if run.config.stage2.steps == 0:
        raise InputError(
            f"--config.stage2.steps is 0, but {run.folder.parent.name} changes only stage 2. "
            "Give it some steps."
        )
