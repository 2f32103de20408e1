"""Config -> objects, and the whole job: prepare, train both stages, save, score."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from absl import logging
from ml_collections import ConfigDict

from lstn_jax.annotations.clip import Clip
from lstn_jax.data import pipeline
from lstn_jax.data.builder import FramePairs
from lstn_jax.data.registry import builder_for, clips_for
from lstn_jax.data.splits import frame_count, hold_out, thin_out
from lstn_jax.evaluation import Evaluation
from lstn_jax.files import write_json
from lstn_jax.models.lstn import Lstn, Variables
from lstn_jax.models.saved import Model, read_model, save_model
from lstn_jax.settings import resolve
from lstn_jax.training import cluster, starting
from lstn_jax.training.calibration import calibrate_nearby
from lstn_jax.training.checking import check_model
from lstn_jax.training.checkpoints import Checkpoint, Checkpoints, has_checkpoint
from lstn_jax.training.fitting import fit_to_data
from lstn_jax.training.logs import Logs
from lstn_jax.training.loop import Trainer
from lstn_jax.training.outcome import record, save_better
from lstn_jax.training.run_folder import FORMAT_VERSION, RunFolder
from lstn_jax.training.scoring import score
from lstn_jax.training.stages import encoded_crops_file, make_stages

MOST_VALIDATION_FRAMES = 200


def run_experiment(
    config: ConfigDict,
    data: Path,
    workdir: Path,
    *,
    init_from: str | None = None,
    score_test: bool = True,
) -> dict[str, Any]:
    """Does what is left of the job in `workdir`, and returns the content of `metrics.json`."""
    run = RunFolder(workdir)
    saved = cluster.on_leader(lambda: run.read("config.json"))
    config = run.continued(config, saved)
    begun = (workdir / "model").exists() or has_checkpoint(workdir / "checkpoints")
    load_given = functools.cache(lambda: starting.given_model(init_from, saved if begun else {}))
    fingerprint = cluster.on_leader(lambda: load_given()[1])
    given = load_given()[0] if cluster.is_leader() else None
    if init_from:
        config.model.regressor = cluster.on_leader(lambda: starting.regressor(config, given, saved))
    resolved = functools.partial(resolve, accelerated=jax.default_backend() != "cpu", saved=saved)
    check_model(resolved(config))  # Before the data, which takes a while.
    clips = clips_for(config.dataset, data)
    config = resolved(fit_to_data(config, clips["train"], saved, given))
    builder = builder_for(config.dataset, data, clips=clips)
    settings = {
        **config.to_dict(),
        "format_version": FORMAT_VERSION,
        "init_from": fingerprint,
        "data_fingerprint": builder.fingerprint,
    }
    cluster.require_alike({**settings, "skip_test": not score_test})
    cluster.on_leader(lambda: run.require_same(settings))
    training, validation = hold_out(builder.clips["train"], config.dataset.validation_share)
    model = _empty_model(config, training)
    initial = functools.cache(lambda: given if init_from else starting.shipped_model(config))
    first_weights = functools.cache(lambda: starting.first_weights(config, model.module, initial()))

    def finished() -> bool:
        return cluster.on_leader((workdir / "model").exists)

    # Whatever can fail for want of data or weights does so before the folder is made.
    if not finished():
        cluster.on_leader(lambda: begun or bool(first_weights()))
        cluster.on_leader(builder.download_and_prepare)
        if not cluster.is_leader():  # With a shared cache, it finds the leader's records.
            builder.download_and_prepare()

    with contextlib.ExitStack() as held:
        cluster.on_leader(lambda: held.enter_context(run.claim(settings)))
        validated = None
        if not finished():
            model, validated = _train(
                config, builder, model, first_weights, training, validation, run
            )
            if config.calibrate_nearby:
                trained = model
                variables = cluster.on_leader(lambda: calibrate_nearby(trained, training).variables)
                model, validated = dataclasses.replace(model, variables=variables), None
            if config.keep_better and cluster.on_leader(lambda: initial() is not None):
                validated = None
                watched = thin_out(validation, MOST_VALIDATION_FRAMES)
                cluster.on_leader(lambda: save_better(initial(), model, watched, run))
            else:
                cluster.on_leader(lambda: save_model(model, workdir / "model"))
        split = "test" if score_test and "test" in builder.clips else "validation"
        metrics = cluster.on_leader(lambda: run.read("metrics.json"))
        if not metrics.keys() & {split, "test"}:
            if split == "validation" and cluster.on_leader(lambda: validated is not None):
                scored = validated
            else:
                model = _saved_model(model, workdir)
                scored = score(model, clips.get(split, validation), f"Scoring {split}")
            metrics = cluster.on_leader(lambda: record(run, split, scored, training))
    return metrics


def _saved_model(empty: Model, workdir: Path) -> Model:
    """On every host, though only the leader has its folder."""
    saved = functools.cache(lambda: read_model(workdir))
    regressor = cluster.on_leader(lambda: saved().module.regressor_name)
    return dataclasses.replace(
        empty,
        module=Lstn(regressor, empty.module.grid_hw),  # `keep_better` may have kept another.
        variables=cluster.on_leader(lambda: saved().variables),
        working_hw=tuple(cluster.on_leader(lambda: list(saved().working_hw))),  # type: ignore[arg-type]
        finer_for_crowds=cluster.on_leader(lambda: saved().finer_for_crowds),
    )


def _empty_model(config: ConfigDict, training: list[Clip]) -> Model:
    """All but the weights."""
    roi = training[0].roi
    shared = roi is not None and all(np.array_equal(clip.roi, roi) for clip in training)  # type: ignore[arg-type]
    module = Lstn(config.model.regressor, config.dataset.grid_hw)
    return Model(module, {}, config.dataset.working_hw, roi if shared else None)


def _train(
    config: ConfigDict,
    builder: FramePairs,
    model: Model,
    first_weights: Callable[[], Variables],
    training: list[Clip],
    validation: list[Clip],
    run: RunFolder,
) -> tuple[Model, Evaluation | None]:
    """The model, and the leader's last evaluation if that was of all of `validation`."""
    logging.info(
        "Training `%s` on %d frames, validating on %d: the %s schedule, in %s on %d x %s.",
        *(config.preset, frame_count(training), frame_count(validation), config.schedule),
        *(config.dtype, jax.device_count(), jax.devices()[0].device_kind),
    )
    pairs = pipeline.TrainingPairs(builder, training, use_similarity=config.loss.use_similarity)
    watched = thin_out(validation, MOST_VALIDATION_FRAMES)
    latest = None

    def validate(variables: Variables) -> dict[str, float]:
        nonlocal latest
        latest = score(dataclasses.replace(model, variables=variables), watched)
        return cluster.on_leader(lambda: latest.scores() if latest else {})

    with contextlib.closing(Checkpoints(run.path / "checkpoints")) as checkpoints:
        start = checkpoints.restore()
        if start:
            logging.info("Resuming from step %d.", start.step)
        else:
            # Saved, so that even a run that diverges at once has a good checkpoint.
            start = Checkpoint(0, cluster.on_leader(first_weights), [np.zeros(())], {})
            checkpoints.save(start)
        with contextlib.closing(Logs(run.path / "logs", start.step + 1)) as logs:
            trainer = Trainer(model.module, checkpoints, logs, validate)
            end = trainer.train(make_stages(config, pairs, model.module, start.variables), start)
    encoded_crops_file(config, pairs, start.variables).unlink(missing_ok=True)  # Gigabytes.
    metrics = {
        "schedule": {
            "name": config.schedule,
            "stage1_steps": config.stage1.steps,
            "stage2_steps": config.stage2.steps,
        },
        "validation_by_stage": end.validation,
    }
    model = dataclasses.replace(model, variables=end.variables)
    cluster.on_leader(lambda: write_json(run.path / "metrics.json", metrics))
    return model, latest if frame_count(watched) == frame_count(validation) else None
