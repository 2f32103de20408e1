from unittest import mock

import grain
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen as nn
from flax.traverse_util import flatten_dict

from lstn_jax.data.augment import Example
from lstn_jax.data.pipeline import batches
from lstn_jax.models import vgg16
from lstn_jax.models.lstn import REGRESSORS, Lstn, initial_variables
from lstn_jax.models.saved import read_model
from lstn_jax.training.step import Objective, State, parallel_step

LIGHT = Lstn("light", (1, 2))


def random_examples(count):
    rng = np.random.default_rng(0)
    return [
        Example(
            rng.integers(0, 256, (32, 32, 3), np.uint8),
            rng.random((4, 4)) < 0.9,
            *rng.random((2, 4, 4), np.float32) / 10,
            rng.random((1, 2), np.float32),
            np.ones((), np.float32),
        )
        for _ in range(count)
    ]


def stack(examples, devices):
    runs = grain.MapDataset.source([[example] for example in examples])
    return batches(runs, range(1), batch_size=len(examples), devices=devices)[0]


def start(module, objective, optimizer):
    variables = jax.device_get(initial_variables(module, 0))
    state = State(variables, optimizer.init(objective.trainable(variables)))
    return state, parallel_step(
        module=module, objective=objective, optimizer=optimizer, frozen_norm=False
    )


def flat(state):
    return flatten_dict(jax.device_get(state.variables), sep="/")


@pytest.fixture(scope="module")
def light():
    # Plain descent, since Adam would hide a gradient that is wrong by a factor.
    return start(LIGHT, Objective("squared", lst_weight=0.5), optax.sgd(1.0))


@pytest.mark.parametrize("batch_size", [5, 8])
def test_one_device_and_eight_give_the_same_step(light, batch_size):
    (state, step), examples = light, random_examples(batch_size)
    one, one_losses = step(state, stack(examples, 1))
    eight, eight_losses = step(state, stack(examples, 8))

    np.testing.assert_allclose(eight_losses, one_losses, rtol=1e-5)
    assert one_losses.total == pytest.approx(one_losses.regression + 0.5 * one_losses.warp)
    before, one, eight = flat(state), flat(one), flat(eight)
    for path in before:
        change = np.abs(one[path] - before[path]).max()
        np.testing.assert_allclose(eight[path], one[path], atol=1e-3 * change + 2e-7, err_msg=path)
        # LST's last layer starts at zero, so its convolutions get no gradient in the first step.
        assert change > 0 or "localisation/conv" in path, path


def test_cells_outside_the_region_teach_nothing(light):
    state, step = light
    batch = stack(random_examples(5), 1)
    nothing = np.zeros_like(batch.target)
    _, losses = step(
        state, batch._replace(counted=nothing > 0, target=nothing, next_target=nothing)
    )
    assert losses.total == 0


def test_hints_add_their_weighted_error_and_train_the_layer_that_guesses_them():
    class Guesser(nn.Module):
        @nn.compact
        def __call__(self, frames, mode):
            ones = jnp.ones((len(frames), 2, 2, 1))
            self.sow("intermediates", "hints", nn.Dense(3, name="hint")(ones * 0))
            return jnp.ones((len(frames), 4, 4))

    hints = np.broadcast_to(np.float32([0.5, 2, 2, 2]), (2, 2, 4))
    batch = stack([example._replace(hints=hints) for example in random_examples(5)], 8)
    with mock.patch.dict(REGRESSORS, guesser=Guesser):
        objective = Objective("squared", crowd_discount=1, hint_weight=3)
        state, step = start(Lstn("guesser", (1, 2)), objective, optax.sgd(1.0))
        state, losses = step(state, batch)
    assert losses.total - losses.regression == pytest.approx(3 * 0.5 * 2**2)
    assert list(state.variables) == ["params"]
    np.testing.assert_allclose(flat(state)["params/regressor/hint/bias"], 2, rtol=1e-6)


def test_the_ten_fixed_layers_do_not_change_by_a_bit(monkeypatch):
    monkeypatch.setattr(vgg16, "WIDTHS", (8,) * 13)
    objective = Objective("squared", lst_weight=0.001, fixed_layers=10, dtype="bfloat16")
    state, step = start(Lstn("vgg16", (1, 2)), objective, optax.adamw(0.01, weight_decay=0.1))
    before = flat(state)
    for _ in range(2):
        state, losses = step(state, stack(random_examples(5), 8))
    same = {
        path for path, value in flat(state).items() if value.tobytes() == before[path].tobytes()
    }
    assert np.isfinite(losses.total)
    assert same == {
        f"params/regressor/trunk/conv{layer}/{part}"
        for layer in range(1, 11)
        for part in ("kernel", "bias")
    }


@pytest.mark.parametrize(
    ("layers", "modules"), [(0, set()), (1, {"patches", "norm"}), (2, {"patches", "norm", "stem"})]
)
def test_the_light_regressor_fixes_its_first_convolutions_with_their_norms(layers, modules):
    variables = read_model("fast").variables
    trainable = Objective("pooled", 1, layers, hint_weight=1).trainable(variables)
    fixed = flatten_dict(variables["params"], sep="/").keys() - trainable.keys()
    assert {path.split("/")[1] for path in fixed} == modules


def test_the_papers_step_lowers_for_a_tpu_in_bfloat16_with_no_gather_or_backward_pass_to_spare():
    module, optimizer = Lstn("vgg16", (1, 2)), optax.adam(0.01)
    objective = Objective("squared", lst_weight=0.001, fixed_layers=10, dtype="bfloat16")
    variables = jax.eval_shape(lambda: initial_variables(module, 0))
    state = State(variables, jax.eval_shape(optimizer.init, objective.trainable(variables)))
    step = parallel_step(module=module, objective=objective, optimizer=optimizer, frozen_norm=False)
    traced = jax.jit(step).trace(state, stack(random_examples(5), 8))
    lines = traced.lower(lowering_platforms=("tpu",)).as_text().splitlines()

    assert not any("stablehlo.gather" in line or "stablehlo.scatter" in line for line in lines)
    # 13 + 1 forward; the gradients of 3 + 1 kernels; and of the inputs of all but the first.
    assert sum("stablehlo.convolution" in line and "bf16" in line for line in lines) == 14 + 4 + 3
