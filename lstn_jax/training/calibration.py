"""Removing a model's steady error, from the true totals of a few frames."""

import dataclasses
import math
from collections.abc import Callable, Sequence

import numpy as np
from absl import logging
from flax.traverse_util import flatten_dict, unflatten_dict
from scipy.optimize import brentq

from lstn_jax.annotations.clip import Clip
from lstn_jax.annotations.own.nearby import nearby_clip
from lstn_jax.errors import InputError
from lstn_jax.evaluation import evaluate
from lstn_jax.models.saved import Model

MOST_GAIN = 4
MOST_LABELLED_FRAMES = 50
USUAL_ERROR, MOST_CHANGE = 0.05, 1.2  # A share of the count, and a factor.


def calibrate_nearby(model: Model, training: Sequence[Clip]) -> Model:
    """Makes it count as many just before and after the labelled frames as are labelled in them.

    A network learns a few frames by heart. It is then less sure of people in any other pose, and
    undercounts. That shows within a second, while the crowd is still the same.
    """
    if model.module.window > 1 or len(_output_biases(model)) != 1:
        return model
    labelled = [(clip, index) for clip in training for index in clip.heads_xy]
    every = math.ceil(len(labelled) / MOST_LABELLED_FRAMES)
    try:
        clips = [nearby_clip(clip, index) for clip, index in labelled[::every]]
        if not (clips := [clip for clip in clips if clip.heads_xy]):
            return model
        scored = evaluate(model, clips)
    except (InputError, OSError) as error:  # Not worth a trained model.
        logging.warning("The count is not corrected by nearby frames: %s", error)
        return model
    # Unrelated crowds differ at least as Poisson counts do, and people label the busier ones.
    if np.square(scored.estimated - scored.true).sum() > scored.true.sum():
        logging.info("The count is not corrected by nearby frames: they hold other crowds.")
        return model
    errors = np.array([row["bias"] for row in scored.scores_by_clip().values()])
    gain = likely_gain(errors, float(scored.true.mean()))
    logging.info("Corrected the count by %+.1f%%, from nearby frames.", 100 * (gain - 1))
    return _shifted(model, math.log(gain))  # At a cell's small densities, softplus is nearly exp.


def likely_gain(errors: np.ndarray, mean_count: float) -> float:
    """What removes the mean error, as far as that is more than luck."""
    # With one more error of Poisson's size, or a few that agree by chance would seem exact.
    luck = (np.square(errors - errors.mean()).sum() + mean_count + 1) / len(errors) ** 2
    usual = (USUAL_ERROR * mean_count) ** 2
    steady = errors.mean() * usual / (usual + luck)
    return float(np.clip(1 - steady / max(mean_count + steady, 1), 1 / MOST_CHANGE, MOST_CHANGE))


def calibrate(model: Model, count: Callable[[Model], float], total: float) -> Model:
    """Shifts the output's bias until `count` gives `total`.

    Unlike a gain, that adds most where the model is in doubt, and needs no new kind of weight.

    Raises:
        ValueError: If it would take more than about `MOST_GAIN`, either way.
    """
    limit = math.log(MOST_GAIN)
    shift = brentq(lambda shift: count(_shifted(model, shift)) - total, -limit, limit, xtol=1e-5)
    return _shifted(model, shift)


def _shifted(model: Model, shift: float) -> Model:
    weights = flatten_dict(model.variables)
    (bias,) = _output_biases(model)
    variables = unflatten_dict({**weights, bias: weights[bias] + np.float32(shift)})
    return dataclasses.replace(model, variables=variables)


def _output_biases(model: Model) -> list[tuple[str, ...]]:
    """One, unless a user's own regressor ends in another way."""
    return [path for path in flatten_dict(model.variables) if path[-2:] == ("density", "bias")]
