"""One training step. It is pure; `parallel_step` spreads it over the devices."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax.traverse_util import flatten_dict, unflatten_dict
from jax import Array, lax

from lstn_jax.data.augment import Example
from lstn_jax.models.layers import Mode
from lstn_jax.models.lstn import Lstn, Variables
from lstn_jax.models.smooth import FIRST_LAYERS
from lstn_jax.ops.losses import REGRESSION_LOSSES, hint_error, warp_error

AXIS = "devices"

Parameters = dict[str, Array]  # By path, such as "regressor/trunk/conv1/kernel".


class State(NamedTuple):
    variables: Variables
    optimizer: optax.OptState


class Losses(NamedTuple):
    total: Array
    regression: Array
    warp: Array


@dataclass(frozen=True)
class Objective:
    """What a stage minimises, and which weights it may change.

    Attributes:
        lst_weight: Lambda in Eq. 8, or None to leave LST out.
        fixed_layers: How many of the regressor's first convolutions do not train.
        crowd_discount: A crop of N people weighs (1 + N / 4) to minus this power. Without it,
            dense crowds rule the loss, and the network learns to see one in any clutter.
        hint_weight: That of the regressor's error at imitating the batch's `hints`.
    """

    regression: str
    lst_weight: float | None = None
    fixed_layers: int = 0
    dtype: str = "float32"
    crowd_discount: float = 0.0
    hint_weight: float = 0.0

    def trainable(self, variables: Variables) -> Parameters:
        fixed = [f"regressor/trunk/conv{layer + 1}/" for layer in range(self.fixed_layers)]
        fixed += [f"regressor/{name}/" for name in chain(*FIRST_LAYERS[: self.fixed_layers])]
        fixed += ["regressor/encoder/"]  # It never trains.
        fixed += ["lst/"] if self.lst_weight is None else []
        fixed += [] if self.hint_weight else ["regressor/hint/"]
        parameters = flatten_dict(variables["params"], sep="/")
        return {path: p for path, p in parameters.items() if not path.startswith(tuple(fixed))}


def train_step(
    state: State,
    batch: Any,
    *,
    module: Lstn,
    objective: Objective,
    optimizer: optax.GradientTransformation,
    frozen_norm: bool,
) -> tuple[State, Losses]:
    """`batch` is this device's share: an `Example` of JAX arrays."""
    real = batch.real
    mode = Mode(None if frozen_norm else real, AXIS, objective.fixed_layers, objective.dtype)
    # The 1 / T of Eq. 3 and 6, with padding left out.
    shares = equal_shares = real / lax.psum(real.sum(), AXIS)
    mutable = ["batch_stats", "intermediates"] if objective.hint_weight else ["batch_stats"]
    if objective.crowd_discount:
        shares = shares * (1 + batch.target.sum(axis=(1, 2)) / 4) ** -objective.crowd_discount

    def this_devices_loss(trainable: Parameters) -> tuple[Array, tuple[Losses, Any]]:
        variables = _with_parameters(state.variables, trainable)
        updated: Any
        density, updated = module.apply(variables, batch.frame, mode, mutable=mutable)
        density *= batch.counted
        regression = shares @ REGRESSION_LOSSES[objective.regression](density, batch.target)
        total, warp = regression, jnp.zeros(())
        if objective.lst_weight is not None:
            warped = jnp.asarray(module.apply(variables, density, method="warp")) * batch.counted
            warp = shares @ warp_error(warped, batch.next_target, batch.similarity)
            total = regression + objective.lst_weight * warp  # Eq. 8
        if objective.hint_weight:
            (guess,) = updated.pop("intermediates")["regressor"]["hints"]
            total += objective.hint_weight * (equal_shares @ hint_error(guess, batch.hints))
        return total, (Losses(total, regression, warp), updated)

    trainable = objective.trainable(state.variables)
    gradients, (losses, updated) = jax.grad(this_devices_loss, has_aux=True)(trainable)
    gradients, losses = lax.psum((gradients, losses), AXIS)
    updates, optimizer_state = optimizer.update(gradients, state.optimizer, trainable)
    variables = _with_parameters(state.variables, optax.apply_updates(trainable, updates))
    return State({**variables, **updated}, optimizer_state), losses


def _with_parameters(variables: Variables, parameters: Any) -> Variables:
    merged = {**flatten_dict(variables["params"], sep="/"), **parameters}
    return {**variables, "params": unflatten_dict(merged, sep="/")}


def parallel_step(**settings: Any) -> Callable[[State, Example], tuple[State, Losses]]:
    """`train_step` on a batch whose first axis runs over the devices. It uses up the old state."""
    step = functools.partial(train_step, **settings)
    return jax.pmap(step, AXIS, in_axes=(None, 0), out_axes=None, donate_argnums=0)
