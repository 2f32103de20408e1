"""Orbax checkpoints: `STEP/weights`, `STEP/optimizer` and `STEP/progress`."""

from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import orbax.checkpoint as ocp
from absl import logging

from lstn_jax.errors import InputError
from lstn_jax.models.lstn import Variables
from lstn_jax.training import cluster

FORMAT_VERSION = 1
KEPT = 3


class Checkpoint(NamedTuple):
    """All on the host, so that it restores on any number of devices.

    Attributes:
        step: Steps done, over both stages.
        optimizer: The leaves of its state, whose structure is Optax's to change.
        validation: The scores at the end of each stage so far.
    """

    step: int
    variables: Variables
    optimizer: list[np.ndarray]
    validation: dict[str, dict[str, float]]


def has_checkpoint(folder: Path) -> bool:
    """Without making the folder, as Orbax would. An unfinished one has a longer name."""
    return any(path.name.isdigit() for path in folder.glob("*"))


class Checkpoints:
    """Every host makes the same calls, and the leader alone reads and writes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.latest_step: int | None = None
        cluster.on_leader(self._open)

    def _open(self) -> None:
        self.folder.mkdir(exist_ok=True)
        alone = ocp.options.MultiprocessingOptions(active_processes={0})
        options = ocp.CheckpointManagerOptions(
            max_to_keep=KEPT,
            enable_async_checkpointing=False,
            cleanup_tmp_directories=True,
            create=False,
            multiprocessing_options=alone,
        )
        # With OCDBT, Orbax globs its folder, and saves nothing usable under a path with brackets.
        arrays = ocp.PyTreeCheckpointHandler(use_ocdbt=False, multiprocessing_options=alone)
        items = {"weights": arrays, "optimizer": arrays, "progress": ocp.JsonCheckpointHandler()}
        self._manager = ocp.CheckpointManager(
            self.folder.absolute(), options=options, item_handlers=items
        )

    def save(self, checkpoint: Checkpoint) -> None:
        cluster.on_leader(lambda: self._write(checkpoint))
        self.latest_step = checkpoint.step

    def _write(self, checkpoint: Checkpoint) -> None:
        progress = {"format_version": FORMAT_VERSION, "validation": checkpoint.validation}
        items = ocp.args.Composite(
            weights=ocp.args.PyTreeSave(jax.device_get(checkpoint.variables)),
            optimizer=ocp.args.PyTreeSave(jax.device_get({"leaves": checkpoint.optimizer})),
            progress=ocp.args.JsonSave(progress),
        )
        try:
            self._manager.save(checkpoint.step, args=items)
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError.
            raise InputError(
                f"{self.folder}: cannot save step {checkpoint.step} ({_first_line(error)}). "
                "Earlier checkpoints are kept: free some space, and run the same command to resume."
            ) from error

    def restore(self) -> Checkpoint | None:
        """The newest one that can be read. Damaged ones after it are set aside."""
        fields = cluster.on_leader(lambda: list(self._newest() or ()))
        if not fields:
            return None
        checkpoint = Checkpoint._make(fields)
        self.latest_step = checkpoint.step
        return checkpoint

    def _newest(self) -> Checkpoint | None:
        steps = sorted(self._manager.all_steps(), reverse=True)
        for tried, step in enumerate(steps):
            try:
                checkpoint = self._read(step)
            except InputError:
                raise
            except Exception as error:  # Orbax and TensorStore raise many kinds.
                logging.warning("Checkpoint %d is damaged (%s).", step, _first_line(error))
                continue
            for damaged in steps[:tried]:
                self._set_aside(damaged)
            return checkpoint
        if steps:
            raise InputError(
                f"{self.folder}: every checkpoint is damaged. Restore the folder from a copy, or "
                "delete it to train from the start."
            )
        return None

    def _read(self, step: int) -> Checkpoint:
        def item(name: str, args: Any) -> Any:
            return self._manager.restore(step, args=ocp.args.Composite(**{name: args}))[name]

        progress = item("progress", ocp.args.JsonRestore())
        if progress["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{self.folder}: has format version {progress['format_version']}, and this "
                f"release reads up to {FORMAT_VERSION}. Upgrade lstn-jax."
            )
        variables = item("weights", ocp.args.PyTreeRestore())
        optimizer = item("optimizer", ocp.args.PyTreeRestore())["leaves"]
        return Checkpoint(step, variables, optimizer, progress["validation"])

    def _set_aside(self, step: int) -> None:
        taken = len(list(self.folder.parent.glob("damaged-checkpoint-*")))
        (self.folder / str(step)).rename(self.folder.parent / f"damaged-checkpoint-{taken}-{step}")
        self._manager.reload()

    def close(self) -> None:
        if cluster.is_leader():
            self._manager.close()


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0][:200]
