"""Config -> the two stages, each with its objective, optimiser and batches."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Callable
from pathlib import Path

import grain
import jax
import numpy as np
from ml_collections import ConfigDict

from lstn_jax.data import pipeline
from lstn_jax.data.augment import Augmentation
from lstn_jax.data.encoded import EncodedCrops
from lstn_jax.data.hints import Encode, cached_hints
from lstn_jax.files import cache_folder
from lstn_jax.models.lstn import Lstn, Variables
from lstn_jax.models.pretrained import DINOV2
from lstn_jax.models.smooth import HINT_CHANNELS
from lstn_jax.training.loop import Stage
from lstn_jax.training.optimizer import make_optimizer
from lstn_jax.training.step import Objective


def make_stages(
    config: ConfigDict, pairs: pipeline.TrainingPairs, module: Lstn, variables: Variables
) -> list[Stage]:
    """Of `variables`, only those that never train are used."""
    examples = functools.partial(
        pipeline.examples,
        pairs,
        seed=config.seed,
        sigma_px=config.loss.sigma_px,
        window=module.window,
    )
    crops = Augmentation(config.stage1.crop_hw, **config.augment)
    whole_frames = dataclasses.replace(
        crops,
        crop_hw=config.dataset.working_hw,
        zoomed_share=0.0,
        close_share=0.0,
        pasted_share=0.0,
    )

    def first() -> grain.MapDataset:
        if not config.stage1.encoded_crops:
            hints = _hints(config, pairs) if config.stage1.hint_weight else None
            return examples(augmentation=crops, hints=hints)
        return EncodedCrops(
            examples(augmentation=crops),
            config.stage1.encoded_crops,
            _encoder(module, variables),
            encoded_crops_file(config, pairs, variables),
        ).examples(config.seed)

    second = functools.partial(examples, augmentation=whole_frames)
    return [
        _stage(config, "stage1", 0, first, lst_weight=None),
        _stage(config, "stage2", config.stage1.steps, second, config.loss.lst_weight),
    ]


def _encoder(module: Lstn, variables: Variables) -> Encode:
    encode = jax.jit(functools.partial(module.apply, method="encode"))
    return functools.partial(encode, jax.device_put(variables))


def _hints(config: ConfigDict, pairs: pipeline.TrainingPairs) -> np.ndarray:
    @functools.cache
    def encoder() -> Encode:  # Only if they are not cached: it needs a download.
        publishers = {"params": {"regressor": {"encoder": DINOV2.parameters()}}}
        return _encoder(Lstn("dinov2", config.dataset.grid_hw), publishers)

    return cached_hints(
        lambda item: pairs[item].frame,
        len(pairs),
        lambda tiles: encoder()(tiles),
        HINT_CHANNELS,
        _cache_file(config.dataset, pairs),  # Small, and alike for every run on these frames.
    )


def encoded_crops_file(
    config: ConfigDict, pairs: pipeline.TrainingPairs, variables: Variables
) -> Path:
    tuning = variables["params"]["regressor"].get("trunk") if config.stage1.encoded_crops else None
    return _cache_file(config, pairs, *jax.tree.leaves(tuning))


def _cache_file(settings: ConfigDict, pairs: pipeline.TrainingPairs, *weights: np.ndarray) -> Path:
    """Named for all that it depends on, so that a resumed run finds it, and no other does."""
    described = json.dumps([settings.to_dict(), pairs.fingerprint], sort_keys=True)
    digest = hashlib.sha256(b"".join([described.encode(), *(part.tobytes() for part in weights)]))
    return cache_folder() / "encoded" / f"{digest.hexdigest()[:32]}.npy"


def _stage(
    config: ConfigDict,
    name: str,
    first_step: int,
    examples: Callable[[], grain.MapDataset],
    lst_weight: float | None,
) -> Stage:
    own = config[name]
    steps = range(first_step, first_step + own.steps)
    return Stage(
        name=name,
        steps=steps,
        frozen_norm_from=steps.stop - round(own.steps * own.frozen_norm_share),
        objective=Objective(
            config.loss.regression,
            lst_weight,
            own.fixed_layers,
            config.dtype,
            config.loss.crowd_discount,
            own.get("hint_weight", 0.0),
        ),
        optimizer=make_optimizer(
            steps=own.steps, learning_rate=own.learning_rate, **config.optimizer
        ),
        batches=lambda steps: pipeline.batches(
            examples(),
            steps,
            batch_size=own.batch_size,
            devices=jax.local_device_count(),
            host=jax.process_index(),
            hosts=jax.process_count(),
        ),
    )
