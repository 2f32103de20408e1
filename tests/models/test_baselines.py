import jax
import numpy as np
import pytest
from flax import linen as nn
from scipy.signal import correlate

from lstn_jax.models.convlstm import Recurrent
from lstn_jax.models.csrnet import Csrnet
from lstn_jax.models.layers import IMAGENET_MEAN, IMAGENET_STD, Mode
from lstn_jax.models.mcnn import COLUMNS, Mcnn
from lstn_jax.models.vgg16 import Vgg16

FRAMES = np.random.default_rng(0).integers(0, 256, (1, 16, 24, 3), np.uint8)


def shapes(module):
    return jax.eval_shape(module.init, jax.random.key(0), FRAMES)["params"]


@pytest.mark.parametrize(("module", "weights"), [(Mcnn(), 127_953), (Csrnet(), 16_263_489)])
def test_a_baseline_has_the_published_number_of_weights(module, weights):
    assert sum(leaf.size for leaf in jax.tree.leaves(shapes(module))) == weights


def test_csrnets_trunk_is_the_start_of_vggs_and_can_be_fixed_whole():
    trunk, parameters = shapes(Vgg16())["trunk"], shapes(Csrnet())
    assert parameters["trunk"] == {f"conv{layer}": trunk[f"conv{layer}"] for layer in range(1, 11)}
    mode = Mode(fixed_layers=10, dtype="bfloat16")
    assert jax.eval_shape(Csrnet().apply, {"params": parameters}, FRAMES, mode).shape == (1, 2, 3)


def test_mcnn_starts_with_few_people_and_matches_its_layer_table():
    key = jax.random.key(0, impl="unsafe_rbg")
    density, variables = jax.device_get(jax.jit(Mcnn().init_with_output)(key, FRAMES))
    assert 0.003 < density.mean() < 0.015

    columns = []
    for name in COLUMNS:
        x = ((FRAMES[0] - IMAGENET_MEAN) / IMAGENET_STD) @ [[0.299], [0.587], [0.114]]
        for layer in range(1, 5):
            kernel = variables["params"][name][f"conv{layer}"]["kernel"]  # Biases start at 0.
            padded = np.pad(x, [[len(kernel) // 2] * 2] * 2 + [[0, 0]])
            x = np.dstack([correlate(padded, one, "valid") for one in np.moveaxis(kernel, 3, 0)])
            x = np.maximum(x, 0)
            if layer <= 2:
                x = np.max([x[::2, ::2], x[1::2, ::2], x[::2, 1::2], x[1::2, 1::2]], axis=0)
        columns.append(x)
    last = variables["params"]["density"]
    fine = np.logaddexp(0, np.dstack(columns) @ last["kernel"] + last["bias"]) / 4
    np.testing.assert_allclose(density[0], fine.reshape(2, 2, 3, 2).sum((1, 3)), rtol=1e-4)


@pytest.mark.parametrize("reverse", [False, True])
def test_a_recurrent_layer_matches_flaxs_on_the_same_weights(reverse):
    rng = np.random.default_rng(0)
    sequence = rng.normal(size=(3, 2, 6, 9, 12)).astype(np.float32)
    flaxs = nn.RNN(nn.ConvLSTMCell(4, (5, 5)), time_major=True, reverse=reverse, keep_order=True)
    layout = jax.eval_shape(flaxs.init, jax.random.key(0), sequence)["params"]["cell"]
    weights = jax.tree.map(lambda like: rng.normal(0, 0.1, like.shape).astype(np.float32), layout)
    np.testing.assert_allclose(
        jax.jit(Recurrent(4, reverse).apply)({"params": weights}, sequence),
        jax.jit(flaxs.apply)({"params": {"cell": weights}}, sequence),
        atol=1e-4,
    )
