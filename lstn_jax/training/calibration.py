"""Removing a model's steady error, from the true totals of a few frames."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from scipy.optimize import brentq

from lstn_jax.models.saved import Model

MOST_GAIN = 4


def calibrate(model: Model, count: Callable[[Model], float], total: float) -> Model:
    """Shifts the output's bias until `count` gives `total`.

    Unlike a gain, that adds most where the model is in doubt, and needs no new kind of weight.

    Raises:
        ValueError: If it would take more than about `MOST_GAIN`, either way.
    """
    weights = flatten_dict(model.variables)
    (bias,) = (path for path in weights if path[-2:] == ("density", "bias"))

    def shifted(shift: float) -> Model:
        variables = unflatten_dict({**weights, bias: weights[bias] + np.float32(shift)})
        return dataclasses.replace(model, variables=variables)

    limit = math.log(MOST_GAIN)
    return shifted(brentq(lambda shift: count(shifted(shift)) - total, -limit, limit, xtol=1e-5))
