"""Doing what is left of a grid."""

import gc
import platform
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import jax
from absl import logging
from ml_collections import ConfigDict

from lstn_jax.errors import InputError
from lstn_jax.files import write_json
from lstn_jax.parallel import usable_cores
from lstn_jax.settings import adopt, resolve
from lstn_jax.tables.grid import Run
from lstn_jax.tables.results import ORIGIN, STAGE2_ONLY
from lstn_jax.training.experiment import run_experiment
from lstn_jax.training.run_folder import RunFolder


def unfinished(runs: Sequence[Run]) -> list[Run]:
    """Refuses a folder with other settings now, and not hours into the grid. Reads no data."""
    for run in (part for whole in runs for part in (whole.stage1, whole) if part):
        folder = RunFolder(run.folder)
        saved = folder.read("config.json")
        config = resolve(folder.continued(_config(run), saved), accelerated=False, saved=saved)
        # The data decides these; the run itself checks them.
        if config.dataset.working_hw is None:
            adopt(config, saved, ("dataset.working_hw", "stage1.steps", "stage2.steps"))
        if config.augment.pasted_share is None:
            adopt(config, saved, ("augment.pasted_share",))
        folder.require_same(config.to_dict())
    return [run for run in runs if not _is_finished(run)]


def _is_finished(run: Run) -> bool:
    enough = {"test"} if run.score_test else {"test", "validation"}
    return bool(enough & RunFolder(run.folder).read("metrics.json").keys())


def finish(runs: Sequence[Run], data: Mapping[str, Path]) -> list[Run]:
    """Returns those that failed: one collapse does not stop the rest."""
    failed = []
    shared: dict[Path, bool] = {}
    for number, run in enumerate(runs, start=1):
        logging.info("Run %d of %d: %s", number, len(runs), run.folder)
        folder = data[run.config.dataset.name]
        # Also when it is finished, for that checks that it was trained on this data.
        if run.stage1 and run.stage1.folder not in shared:
            shared[run.stage1.folder] = _attempt(run.stage1, folder)
        if (run.stage1 and not shared[run.stage1.folder]) or not _attempt(run, folder):
            failed.append(run)
    return failed


def _attempt(run: Run, data: Path) -> bool:
    try:
        if not (run.folder / "model").exists():
            _record_origin(run)
        init_from = str(run.stage1.folder) if run.stage1 else None
        run_experiment(
            _config(run), data, run.folder, init_from=init_from, score_test=run.score_test
        )
    except InputError as error:
        logging.error("%s failed: %s", run.folder, error)
        return False
    finally:
        jax.clear_caches()  # Or memory would grow with each run's compiled steps.
        gc.collect()
    return True


def _config(run: Run) -> ConfigDict:
    config = run.config.copy_and_resolve_references()
    if run.stage1:  # One schedule and recipe for both stages, even on new hardware or code.
        folder = RunFolder(run.stage1.folder)
        first = folder.read("config.json")
        if config.schedule == "auto":
            config.schedule = first.get("schedule", "auto")
        config = folder.continued(config, first)
        adopt(config, run.config.to_dict(), ("stage1.steps", *STAGE2_ONLY))
    elif config.stage2.steps == 0:  # What a stage 1 never reads is no reason to refuse it.
        adopt(config, RunFolder(run.folder).read("config.json"), STAGE2_ONLY)
        config.stage2.steps = 0
    return config


def _record_origin(run: Run) -> None:
    """What the tables show, and a run does not record by itself."""
    folder = RunFolder(run.folder)
    origin = folder.read(ORIGIN) if folder.read("config.json") else {}
    hardware = {*origin.get("hardware", []), _hardware()}
    if run.stage1:
        first = RunFolder(run.stage1.folder)
        origin.setdefault("stage1", first.read("config.json"))
        hardware.update(first.read(ORIGIN).get("hardware", []))
    write_json(run.folder / ORIGIN, {**origin, "hardware": sorted(hardware)})


def _hardware() -> str:
    if jax.default_backend() != "cpu":
        return f"{jax.device_count()} x {jax.devices()[0].device_kind}"
    listing = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", listing.read_text() if listing.exists() else "")
    cores = usable_cores()
    return f"{cores} core{'s' * (cores > 1)} of {model[1] if model else platform.machine()}"
