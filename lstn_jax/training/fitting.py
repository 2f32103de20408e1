"""The settings that a config leaves to the data: working size, steps and pasting."""

from collections.abc import Mapping, Sequence
from typing import Any

from absl import logging
from ml_collections import ConfigDict

from lstn_jax.annotations.clip import Clip
from lstn_jax.data.splits import frame_count, hold_out, thin_out
from lstn_jax.evaluation import evaluate
from lstn_jax.models.saved import Model, read_model
from lstn_jax.ops.preprocessing import STRIDE, USUAL_HW, Size, working_size
from lstn_jax.settings import flatten
from lstn_jax.training import cluster

SCALES = (1, 0.7, 1.4, 0.5, 2)  # Of the usual size.
MOST_ENLARGEMENT = 3
CLEARLY_BETTER = 0.9
PRICE_OF_TIME = 0.25  # Four times as slow must be 1.4 times as good.
FRAMES_TRIED = 8
LEAST_STEPS = 400
# Pasting makes up for a lack of frames. With plenty, much of it makes a model overcount.
MOST_PASTED, ENOUGH_FRAMES = 0.7, 400


def fit_to_data(
    config: ConfigDict, clips: Sequence[Clip], saved: Mapping[str, Any], given: Model | None = None
) -> ConfigDict:
    """A copy, with what was left open decided, unless `saved`, from the run so far, has."""
    config, earlier = config.copy_and_resolve_references(), flatten(saved)
    if config.dataset.working_hw is None:
        height, width = earlier.get("dataset.working_hw") or cluster.on_leader(
            lambda: _best_size(
                _training(config, clips), config.dataset.grid_hw, given or read_model("fast")
            )
        )
        config.dataset.working_hw = height, width
    if config.augment.pasted_share is None:
        scarcity = max(0, 1 - frame_count(_training(config, clips)) / ENOUGH_FRAMES)
        config.augment.pasted_share = round(MOST_PASTED * scarcity, 2)
    if per_frame := config.stage1.steps_per_frame:
        training = _training(config, clips)
        has_pairs = any(index + 1 in clip.heads_xy for clip in training for index in clip.heads_xy)
        for steps in config.schedules.values():
            enough = LEAST_STEPS + per_frame * frame_count(training)
            steps.stage1.steps = min(steps.stage1.steps, enough)
            steps.stage2.steps *= has_pairs
    return config


def _training(config: ConfigDict, clips: Sequence[Clip]) -> list[Clip]:
    return hold_out(clips, config.dataset.validation_share)[0]


def _best_size(clips: Sequence[Clip], grid_hw: Size, start: Model) -> list[int]:
    """The one at which the starting model best finds the labelled people, region by region."""
    clips = thin_out(clips, FRAMES_TRIED)
    source_hw = next(clips[0].frames.read(list(clips[0].heads_xy)[:1])).shape[:2]
    usual_hw = working_size(source_hw, USUAL_HW)
    own_scale = source_hw[0] / usual_hw[0]
    most = min(MOST_ENLARGEMENT * own_scale, max(1, own_scale))

    def size_at(scale: float) -> Size:
        height, width = (
            min(max(1, round(side * scale / STRIDE / blocks)), 512 // blocks) * STRIDE * blocks
            for side, blocks in zip(usual_hw, grid_hw, strict=True)
        )
        return height, width

    def error_at(size_hw: Size) -> float:
        model = Model(start.module, start.variables, size_hw)
        slowdown = max(1, size_hw[0] / usual_hw[0]) ** 2
        return float(evaluate(model, clips).game[:, -1].mean()) * slowdown**PRICE_OF_TIME

    best, *others = [size_at(scale) for scale in SCALES if scale <= most] or [size_at(most)]
    least = error_at(best) if others else 0
    for size_hw in others:
        if (error := error_at(size_hw)) < CLEARLY_BETTER * least:
            best, least = size_hw, error
    logging.info("Chose a working size of %dx%d.", *best[::-1])
    return list(best)
