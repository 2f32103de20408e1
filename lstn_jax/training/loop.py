"""The loop around the step: progress, logs, checkpoints, and the ways a run can go wrong."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import grain
import jax
import numpy as np
import optax
from absl import logging
from tqdm import tqdm

from lstn_jax.data.prefetching import prefetched, worker_processes
from lstn_jax.errors import TrainingFailed
from lstn_jax.models.lstn import Lstn, Variables
from lstn_jax.training import cluster
from lstn_jax.training.checkpoints import Checkpoint, Checkpoints
from lstn_jax.training.logs import Logs
from lstn_jax.training.step import AXIS, Losses, Objective, State, parallel_step

SECONDS_BETWEEN_CHECKPOINTS = 120.0
STEPS_BETWEEN_LOGS = 20
STEPS_BETWEEN_VALIDATIONS, MOST_VALIDATIONS = 1000, 5
EMPTY_SHARE = 0.05  # Finding less than this share of the people is a collapse.
BLIND_SHARE = 1e-3  # So is a count that varies by less than this share of the labels' range.


@dataclass(frozen=True)
class Stage:
    """`steps` runs on from the stage before. Batch statistics are fixed from `frozen_norm_from`."""

    name: str
    steps: range
    frozen_norm_from: int
    objective: Objective
    optimizer: optax.GradientTransformation
    batches: Callable[[range], grain.MapDataset]


@dataclass(frozen=True)
class Trainer:
    module: Lstn
    checkpoints: Checkpoints
    logs: Logs
    validate: Callable[[Variables], dict[str, float]]

    def train(self, stages: Sequence[Stage], start: Checkpoint) -> Checkpoint:
        """Runs what is left of the stages."""
        for stage in stages:
            if stage.steps and start.step < stage.steps.stop:
                start = self._train_stage(stage, start)
            if stage.name in start.validation:
                _require_people(stage.name, start.validation[stage.name])
        return start

    def _train_stage(self, stage: Stage, start: Checkpoint) -> Checkpoint:
        validation = dict(start.validation)
        checkpoint, saved_at = start, time.monotonic()
        interval = max(STEPS_BETWEEN_VALIDATIONS, len(stage.steps) // MOST_VALIDATIONS)
        with _deferred_stop() as signals:
            for done, state in self.steps(stage, start):
                last = done == stage.steps.stop
                if last or done % interval == 0:
                    scores = self._validate(done, state)
                    if last:
                        validation[stage.name] = scores
                stop, due = _stop_or_save(done, signals, saved_at)
                if last or stop or due:
                    leaves = jax.tree.leaves(state.optimizer)
                    checkpoint = Checkpoint(done, _to_host(state.variables), leaves, validation)
                    self._require_finite(done, "A weight", jax.tree.leaves(state))
                    self.checkpoints.save(checkpoint)
                    saved_at = time.monotonic()
                    if stop:
                        logging.info("Saved step %d. The same command resumes from it.", done)
                        break
        if stop := cluster.greatest(max(signals, default=0))[0]:
            raise SystemExit(128 + stop)
        return checkpoint

    def steps(self, stage: Stage, start: Checkpoint) -> Iterator[tuple[int, State]]:
        """Yields the number of steps done and the state, which is valid until the next one."""
        steps = range(start.step, stage.steps.stop)
        compiled = {
            frozen: parallel_step(
                module=self.module,
                objective=stage.objective,
                optimizer=stage.optimizer,
                frozen_norm=frozen,
            )
            for frozen in (False, True)
        }
        mesh = jax.sharding.Mesh(np.array(jax.local_devices()), AXIS)
        replicated = jax.NamedSharding(mesh, jax.P())
        sharded = jax.NamedSharding(mesh, jax.P(AXIS))
        state = jax.device_put(_starting_state(stage, start), replicated)
        on_cpu = jax.default_backend() == "cpu"
        batches = prefetched(
            stage.batches(steps),
            lambda batch: jax.device_put(batch, sharded),
            0 if on_cpu else worker_processes(len(steps)),
        )
        recent: list[Losses] = []
        progress = tqdm(
            desc=stage.name,
            initial=start.step - stage.steps.start,
            total=len(stage.steps),
            unit="step",
            mininterval=1,
            smoothing=0.05,
            disable=not cluster.is_leader(),
        )
        with contextlib.closing(batches), progress:
            for step, batch in zip(steps, batches, strict=True):
                state, losses = compiled[step >= stage.frozen_norm_from](state, batch)
                if on_cpu:  # A queued step would hold its memory too.
                    jax.block_until_ready(losses)
                # The step before, so that the device has work queued while we wait.
                if recent:
                    self._require_finite(step, "The loss", [recent[-1].total])
                recent.append(losses)
                if (step + 1) % STEPS_BETWEEN_LOGS == 0 or step + 1 == steps.stop:
                    mean = self._log_losses(step + 1, recent)
                    progress.set_postfix(loss=f"{mean:.4g}", refresh=False)
                    recent.clear()
                with contextlib.suppress(BrokenPipeError):  # Ctrl-C ends `| tee` before we save.
                    progress.update()
                yield step + 1, state

    def _log_losses(self, done: int, recent: list[Losses]) -> float:
        means = Losses._make(np.mean(jax.device_get(recent), axis=0))
        self._require_finite(done, "The loss", means)
        self.logs.add("loss", means._asdict(), done)
        return float(means.total)

    def _validate(self, done: int, state: State) -> dict[str, float]:
        scores = self.validate(_to_host(state.variables))
        self._require_finite(done, "A count", [scores["mae"]])
        self.logs.add("validation", {name: scores[name] for name in ("mae", "rmse", "bias")}, done)
        logging.info(
            "Step %d: validation MAE %.2f, RMSE %.2f, bias %+.2f.",
            *(done, scores["mae"], scores["rmse"], scores["bias"]),
        )
        return scores

    def _require_finite(self, step: int, what: str, values: Sequence[jax.typing.ArrayLike]) -> None:
        if all(np.isfinite(np.asarray(value)).all() for value in values):
            return
        kept = self.checkpoints.latest_step
        raise TrainingFailed(
            f"{what} became NaN or infinite by step {step}, so training stopped. The last good "
            f"checkpoint, step {kept}, is kept in {self.checkpoints.folder}. Train in a new "
            "--workdir with a lower --config.stage1.learning_rate or --config.stage2.learning_rate."
        )


def _stop_or_save(done: int, signals: list[int], saved_at: float) -> list[int]:
    """A signal that any host received, and whether a checkpoint is due: the same on all hosts."""
    # Asking the other hosts waits for an accelerator's queue, so it goes with the logs, which do.
    if jax.process_count() > 1 and jax.default_backend() != "cpu" and done % STEPS_BETWEEN_LOGS:
        return [0, False]
    due = time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS
    return cluster.greatest(max(signals, default=0), due)


def _starting_state(stage: Stage, start: Checkpoint) -> State:
    shapes = jax.eval_shape(stage.optimizer.init, stage.objective.trainable(start.variables))
    if start.step > stage.steps.start:
        return State(
            start.variables, jax.tree.unflatten(jax.tree.structure(shapes), start.optimizer)
        )
    optimizer = jax.jit(stage.optimizer.init)(stage.objective.trainable(start.variables))
    return State(start.variables, optimizer)


def _to_host(variables: Variables) -> Variables:
    """A copy, since the next step writes over the device's."""
    return jax.tree.map(np.array, variables)


def _require_people(stage: str, scores: dict[str, float]) -> None:
    true = scores["mean_count"]
    found = true + scores["bias"]
    # A dead network can also give its output's bias in every cell, which may sum to the mean.
    blind = scores["estimate_range"] < BLIND_SHARE * scores["count_range"]
    if blind or found < EMPTY_SHARE * true:
        raise TrainingFailed(
            f"The model collapsed to an empty map in {stage}: it counts {abs(found):.2f} people in "
            f"{'all' if blind else 'the'} validation frames, which hold {true:.1f} on average. "
            "No model was saved. Train in a new --workdir with a lower "
            f"--config.{stage}.learning_rate or, if it was very short, more steps."
        )


@contextlib.contextmanager
def _deferred_stop() -> Iterator[list[int]]:
    """Yields a list that receives SIGINT or SIGTERM. A second signal acts at once."""
    received: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield received
        return
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def receive(number: int, _frame: object) -> None:
        received.append(number)
        restore()

    for number in before:
        signal.signal(number, receive)
    try:
        yield received
    finally:
        restore()
