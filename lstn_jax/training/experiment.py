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
from lstn_jax.data.augment import Augmentation
from lstn_jax.data.builder import FramePairs
from lstn_jax.data.registry import builder_for
from lstn_jax.data.splits import frame_count, hold_out, thin_out
from lstn_jax.errors import InputError
from lstn_jax.evaluation import Evaluation
from lstn_jax.files import write_json
from lstn_jax.models.lstn import REGRESSORS, Lstn, Variables, initial_variables
from lstn_jax.models.pretrained import vgg16_trunk
from lstn_jax.models.saved import Model, read_model, save_model
from lstn_jax.models.vgg16 import WIDTHS
from lstn_jax.ops.losses import REGRESSION_LOSSES
from lstn_jax.pictures import draw_summary
from lstn_jax.settings import one_of, require, resolve
from lstn_jax.training import cluster
from lstn_jax.training.checkpoints import Checkpoint, Checkpoints, has_checkpoint
from lstn_jax.training.logs import Logs
from lstn_jax.training.loop import Stage, Trainer
from lstn_jax.training.optimizer import make_optimizer
from lstn_jax.training.run_folder import RunFolder
from lstn_jax.training.scoring import score
from lstn_jax.training.step import Objective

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
    config = resolve(config, accelerated=jax.default_backend() != "cpu", saved=saved)
    _check_model(config)
    begun = (workdir / "model").exists() or has_checkpoint(workdir / "checkpoints")
    source = init_from if cluster.is_leader() else None
    initial, fingerprint = _initial_model(source, saved.get("init_from") if begun else None)
    settings = {**config.to_dict(), "init_from": cluster.on_leader(lambda: fingerprint)}
    cluster.on_leader(lambda: run.require_same(settings))  # Before the data, which takes a while.
    builder = builder_for(config.dataset, data)
    settings["data_fingerprint"] = builder.fingerprint
    cluster.require_alike({**settings, "skip_test": not score_test})
    cluster.on_leader(lambda: run.require_same(settings))
    training, validation = hold_out(builder.clips["train"], config.dataset.validation_share)
    model = _empty_model(config, training)
    first_weights = functools.cache(lambda: _first_weights(config, model.module, initial))

    def finished() -> bool:
        return cluster.on_leader((workdir / "model").exists)

    # Whatever can fail for want of data or weights does so before the folder is made.
    if not finished():
        if cluster.is_leader() and not begun:
            first_weights()
        cluster.on_leader(builder.download_and_prepare)
        if not cluster.is_leader():  # With a shared cache, it finds the leader's records.
            builder.download_and_prepare()

    with contextlib.ExitStack() as held:
        cluster.on_leader(lambda: held.enter_context(run.claim(settings)))
        validated = None
        if not finished():
            validated = _train(config, builder, model, first_weights, training, validation, workdir)
        split = "test" if score_test and "test" in builder.clips else "validation"
        metrics = cluster.on_leader(lambda: run.read("metrics.json"))
        if not metrics.keys() & {split, "test"}:
            if split == "validation" and cluster.on_leader(lambda: validated is not None):
                scored = validated
            else:
                variables = cluster.on_leader(lambda: read_model(workdir).variables)
                clips = builder.clips["test"] if split == "test" else validation
                model = dataclasses.replace(model, variables=variables)
                scored = score(model, clips, f"Scoring {split}")
            metrics = cluster.on_leader(lambda: _record(run, split, scored, training))
    return metrics


def _record(
    run: RunFolder, split: str, scored: Evaluation | None, training: list[Clip]
) -> dict[str, Any]:
    assert scored  # The leader's always is.
    draw_summary(scored, split, run.path / "summary.png")
    metrics = {**run.read("metrics.json"), split: scored.scores()}
    if split == "test":
        metrics["test_clips"] = scored.scores_by_clip()
    metrics["constant_guess"] = scored.scores_of_constant(_mean_count(training))
    write_json(run.path / "metrics.json", metrics)
    return metrics


def _check_model(config: ConfigDict) -> None:
    require(config, "model.regressor", *one_of(list(REGRESSORS)))
    require(config, "loss.regression", *one_of(list(REGRESSION_LOSSES)))
    regressor = config.model.regressor
    layers = len(WIDTHS) if regressor == "vgg16" else 0
    for name in ("stage1.fixed_layers", "stage2.fixed_layers"):
        require(config, name, lambda fixed: fixed <= layers, f"at most {layers} for {regressor}")
    if not layers:
        require(config, "model.pretrained", lambda wanted: not wanted, f"False for {regressor}")


def _initial_model(name: str | None, recorded: str | None) -> tuple[Model | None, str | None]:
    """`--init_from` and its fingerprint. A run that has its own weights can do without it."""
    if not name:
        return None, None
    try:
        model = read_model(name)
    except InputError:
        if recorded:
            return None, recorded
        raise
    return model, model.fingerprint()


def _empty_model(config: ConfigDict, training: list[Clip]) -> Model:
    """All but the weights."""
    roi = training[0].roi
    shared = roi is not None and all(np.array_equal(clip.roi, roi) for clip in training)  # type: ignore[arg-type]
    module = Lstn(config.model.regressor, config.dataset.grid_hw)
    return Model(module, {}, config.dataset.working_hw, roi if shared else None)


def _first_weights(config: ConfigDict, module: Lstn, initial: Model | None) -> Variables:
    variables = jax.device_get(initial_variables(module, config.seed))
    if initial:
        if initial.module.regressor_name != module.regressor_name:
            raise InputError(
                f"--init_from is a {initial.module.regressor_name} model, and this run trains "
                f"{module.regressor_name}. Choose a preset with the same regressor."
            )
        same_blocks = initial.module.grid_hw == module.grid_hw
        lst = (initial.variables if same_blocks else variables)["params"]["lst"]
        variables = {**initial.variables, "params": {**initial.variables["params"], "lst": lst}}
    elif config.model.pretrained:
        variables["params"]["regressor"]["trunk"] = vgg16_trunk()
    return variables


def _train(
    config: ConfigDict,
    builder: FramePairs,
    model: Model,
    first_weights: Callable[[], Variables],
    training: list[Clip],
    validation: list[Clip],
    workdir: Path,
) -> Evaluation | None:
    """Saves the model. Returns the leader's last evaluation, if it was of all of `validation`."""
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

    with contextlib.closing(Checkpoints(workdir / "checkpoints")) as checkpoints:
        start = checkpoints.restore()
        if start:
            logging.info("Resuming from step %d.", start.step)
        else:
            # Saved, so that even a run that diverges at once has a good checkpoint.
            start = Checkpoint(0, cluster.on_leader(first_weights), [np.zeros(())], {})
            checkpoints.save(start)
        with contextlib.closing(Logs(workdir / "logs", start.step + 1)) as logs:
            trainer = Trainer(model.module, checkpoints, logs, validate)
            end = trainer.train(_stages(config, pairs), start)
    metrics = {
        "schedule": {
            "name": config.schedule,
            "stage1_steps": config.stage1.steps,
            "stage2_steps": config.stage2.steps,
        },
        "validation_by_stage": end.validation,
    }
    model = dataclasses.replace(model, variables=end.variables)
    cluster.on_leader(lambda: write_json(workdir / "metrics.json", metrics))
    cluster.on_leader(lambda: save_model(model, workdir / "model"))
    return latest if frame_count(watched) == frame_count(validation) else None


def _stages(config: ConfigDict, pairs: pipeline.TrainingPairs) -> list[Stage]:
    crops = Augmentation(config.stage1.crop_hw, **config.augment)
    whole_frames = dataclasses.replace(crops, crop_hw=config.dataset.working_hw, zoomed_share=0.0)
    return [
        _stage(config, "stage1", 0, pairs, crops, lst_weight=None),
        _stage(config, "stage2", config.stage1.steps, pairs, whole_frames, config.loss.lst_weight),
    ]


def _stage(
    config: ConfigDict,
    name: str,
    first_step: int,
    pairs: pipeline.TrainingPairs,
    augmentation: Augmentation,
    lst_weight: float | None,
) -> Stage:
    own = config[name]
    steps = range(first_step, first_step + own.steps)
    return Stage(
        name=name,
        steps=steps,
        frozen_norm_from=steps.stop - round(own.steps * own.frozen_norm_share),
        objective=Objective(config.loss.regression, lst_weight, own.fixed_layers, config.dtype),
        optimizer=make_optimizer(
            steps=own.steps, learning_rate=own.learning_rate, **config.optimizer
        ),
        batches=functools.partial(
            pipeline.batches,
            pairs,
            batch_size=own.batch_size,
            devices=jax.local_device_count(),
            host=jax.process_index(),
            hosts=jax.process_count(),
            seed=config.seed,
            augmentation=augmentation,
            sigma_px=config.loss.sigma_px,
        ),
    )


def _mean_count(clips: list[Clip]) -> float:
    return float(np.mean([len(heads) for clip in clips for heads in clip.heads_xy.values()]))
