"""Reading every run in a grid's folder, whichever command made it."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from natsort import natsorted

from lstn_jax.settings import flatten
from lstn_jax.training.run_folder import UNRECORDED, RunFolder

ORIGIN = "origin.json"  # The hardware that trained a run, and the settings of its shared stage 1.
STAGE2_ONLY = ("stage2.", "loss.lst_weight", "loss.use_similarity")


@dataclass(frozen=True, eq=False)
class Result:
    """`settings` are by dotted name, with those of a shared stage 1 filled in."""

    dataset: str
    variant: str
    settings: dict[str, Any]
    metrics: dict[str, Any]
    hardware: list[str]

    @property
    def seed(self) -> int:
        return self.settings["seed"]

    @property
    def validation(self) -> dict[str, float] | None:
        """After the last stage. Every run has this score, and of the same frames."""
        stages = self.metrics.get("validation_by_stage", {})
        return stages[max(stages)] if stages else None

    def recipe(self, *ignored: str) -> str:
        """Equal for runs that differ in nothing but their seed, and these settings."""
        left_out = ("seed", "init_from", "format_version", *ignored)
        if not self.settings["stage2.steps"]:
            left_out += STAGE2_ONLY
        settings = {**UNRECORDED, **self.settings}
        kept = {key: value for key, value in settings.items() if not key.startswith(left_out)}
        return json.dumps(kept, sort_keys=True)


def read_results(folder: Path) -> list[Result]:
    """Of finished and unfinished runs alike."""
    results = []
    for path in natsorted(folder.glob("*/*/seed*/config.json")):
        run = RunFolder(path.parent)
        settings, origin = run.read("config.json"), run.read(ORIGIN)
        if "stage1" in origin:
            settings["stage1"] = origin["stage1"]["stage1"]
        dataset, variant = path.relative_to(folder).parts[:2]
        metrics, hardware = run.read("metrics.json"), origin.get("hardware", [])
        results.append(Result(dataset, variant, flatten(settings), metrics, hardware))
    return results


def alike(results: Iterable[Result]) -> list[list[Result]]:
    """Groups of runs that may be averaged."""
    groups = defaultdict(list)
    for result in results:
        groups[result.dataset, result.variant, result.recipe()].append(result)
    return list(groups.values())
