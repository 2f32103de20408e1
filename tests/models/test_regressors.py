import jax
import numpy as np
import pytest
import scipy.signal
from flax import linen as nn
from safetensors.numpy import save_file

from lstn_jax.errors import InputError
from lstn_jax.models import pretrained
from lstn_jax.models.layers import BatchNorm, Mode
from lstn_jax.models.lstn import REGRESSORS
from lstn_jax.models.smooth import Patches, halved
from lstn_jax.models.vgg16 import WIDTHS, Trunk, Vgg16, max_pool


@pytest.mark.parametrize("name", REGRESSORS)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_regressor_gives_float32_at_stride_8_for_fdsts_odd_map(name, dtype):
    module, frames = REGRESSORS[name](), np.zeros((10, 360, 640, 3), np.uint8)
    density, variables = jax.eval_shape(
        lambda: module.init_with_output(jax.random.key(0), frames, Mode(dtype=dtype))
    )
    assert (density.shape, density.dtype) == ((10, 45, 80), np.float32)
    assert {leaf.dtype.name for leaf in jax.tree.leaves(variables)} == {"float32"}


def test_fixing_layers_does_not_change_what_they_compute(monkeypatch):
    monkeypatch.setattr("lstn_jax.models.vgg16.WIDTHS", (8,) * 13)
    rng, trunk = np.random.default_rng(0), Trunk()
    x = rng.normal(size=(3, 16, 24, 3)).astype(np.float32)
    shapes = jax.eval_shape(trunk.init, jax.random.key(0), x, Mode())
    variables = jax.tree.map(lambda leaf: rng.normal(0, 0.2, leaf.shape).astype("f"), shapes)
    plain, fixed = (jax.jit(trunk.apply)(variables, x, Mode(fixed_layers=n)) for n in (0, 10))
    assert plain.any()
    np.testing.assert_allclose(fixed, plain, atol=1e-5)


def test_pooling_matches_xlas_own():
    x = np.random.default_rng(0).normal(size=(2, 4, 6, 3)).astype(np.float32)
    expected = jax.lax.reduce_window(x, -np.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    np.testing.assert_array_equal(max_pool(x), expected)


@pytest.mark.parametrize("size", [(6, 8), (5, 7), (1, 1)])
def test_halving_is_scipys_blur_at_every_other_place(size):
    x = np.random.default_rng(0).normal(size=(1, *size, 2)).astype(np.float32)
    kernel = np.outer([1, 3, 3, 1], [1, 3, 3, 1])[None, ..., None] / 64
    expected = scipy.signal.convolve(x, kernel)[:, 2 : size[0] + 2 : 2, 2 : size[1] + 2 : 2]
    np.testing.assert_allclose(halved(x), expected, atol=1e-6)


def test_patches_match_flaxs_strided_convolution_on_the_same_weights():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 16, 24, 3)).astype(np.float32)
    variables = {"params": {"kernel": rng.normal(size=(8, 8, 3, 5)).astype(np.float32)}}
    expected = nn.Conv(5, (8, 8), 4, 2, use_bias=False).apply(variables, x)
    np.testing.assert_allclose(jax.jit(Patches(5).apply)(variables, x), expected, atol=1e-4)


def test_batch_norm_takes_its_statistics_from_the_real_examples_of_all_devices():
    x = np.random.default_rng(0).normal(3, 2, (8, 1, 4, 4, 2)).astype(np.float32)
    real = (np.arange(8) < 5).astype(np.float32)[:, None]
    norm = BatchNorm(momentum=0.0)
    variables = norm.init(jax.random.key(0), x[0], Mode())
    outputs, updated = jax.pmap(
        lambda x, real: norm.apply(variables, x, Mode(real, "i"), mutable=["batch_stats"]), "i"
    )(x, real)
    mean, var = x[:5].reshape(-1, 2).mean(0), x[:5].reshape(-1, 2).var(0)
    np.testing.assert_allclose(outputs, (x - mean) / np.sqrt(var), atol=1e-4)
    np.testing.assert_allclose(updated["batch_stats"]["var"], np.tile(var, (8, 1)), rtol=1e-4)


@pytest.fixture
def cached_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("LSTN_CACHE", str(tmp_path))
    return tmp_path / "weights" / "vgg16.safetensors"


def test_imagenet_weights_are_downloaded_once_and_fit_the_trunk(
    tmp_path, monkeypatch, cached_weights
):
    rng, tensors, downloads = np.random.default_rng(0), {}, []
    for index, inputs, width in zip(pretrained.TORCH_LAYERS, (3, *WIDTHS), WIDTHS, strict=False):
        tensors[f"features.{index}.weight"] = rng.random((width, inputs, 3, 3), np.float32)
        tensors[f"features.{index}.bias"] = rng.random(width, np.float32)
    save_file(tensors, tmp_path / "hub")
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download",
        lambda *args, **_: downloads.append(args) or str(tmp_path / "hub"),
    )
    pretrained.VGG16.parameters()
    trunk = pretrained.VGG16.parameters()

    assert len(downloads) == 1
    shapes = jax.eval_shape(Vgg16().init, jax.random.key(0), np.zeros((1, 8, 8, 3)))
    assert jax.tree.map(np.shape, trunk) == jax.tree.map(np.shape, shapes["params"]["trunk"])
    assert trunk["conv3"]["kernel"][0, 2, 5, 7] == tensors["features.5.weight"][7, 5, 0, 2]


def test_no_network_names_the_file_to_fetch_and_where_to_put_it(cached_weights):
    with pytest.raises(InputError, match="Cannot download") as error:  # The tests run offline.
        pretrained.VGG16.parameters()
    assert str(cached_weights) in str(error.value)
    assert not cached_weights.exists()


def test_half_a_weights_file_is_named(cached_weights):
    cached_weights.parent.mkdir()
    save_file({"features.0.weight": np.zeros((64, 3, 3, 3), np.float32)}, cached_weights)
    cached_weights.write_bytes(cached_weights.read_bytes()[:3000])
    with pytest.raises(InputError, match=r"vgg16\.safetensors: is damaged"):
        pretrained.VGG16.parameters()


def test_half_a_download_is_named(tmp_path, monkeypatch, cached_weights):
    (tmp_path / "hub").write_bytes(b"\xff" * 100)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: str(tmp_path / "hub"))
    with pytest.raises(InputError, match="hub: is damaged"):
        pretrained.VGG16.parameters()
    assert not cached_weights.exists()
