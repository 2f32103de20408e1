import jax
import numpy as np
from jax import lax

from lstn_jax.models.pretrained import RESNET18
from lstn_jax.models.resnet18 import Encoder, Trunk


def test_the_folded_network_is_the_publishers_plain_one():
    rng, tensors = np.random.default_rng(0), {}

    def layer(x, conv, norm, width, size, stride=1):
        kernel = rng.normal(0, (x.shape[1] * size**2) ** -0.5, (width, x.shape[1], size, size))
        parts = dict(zip(("weight", "running_var"), rng.uniform(0.5, 1.5, (2, width)), strict=True))
        parts.update(bias=rng.normal(0, 0.1, width), running_mean=rng.normal(0, 0.1, width))
        tensors[f"{conv}.weight"] = kernel.astype("f")
        tensors.update({f"{norm}.{name}": part.astype("f") for name, part in parts.items()})
        gain, variance, bias, mean = (part[:, None, None] for part in parts.values())
        y = np.asarray(
            lax.conv_with_general_padding(
                x, kernel, (stride,) * 2, [(size // 2,) * 2] * 2, None, None
            )
        )
        return (y - mean) / np.sqrt(variance + 1e-5) * gain + bias

    frames = rng.normal(size=(1, 40, 48, 3)).astype("f")
    x = layer(frames.transpose(0, 3, 1, 2), "conv1", "bn1", 64, 7, 2).clip(0)
    x = lax.reduce_window(
        x, -np.inf, lax.max, (1, 1, 3, 3), (1, 1, 2, 2), [(0, 0)] * 2 + [(1, 1)] * 2
    )
    for stage, width in enumerate((64, 128, 256), start=1):
        for at in (f"layer{stage}.0", f"layer{stage}.1"):
            stride = width // x.shape[1]
            y = layer(x, f"{at}.conv1", f"{at}.bn1", width, 3, stride).clip(0)
            if stride == 2:
                x = layer(x, f"{at}.downsample.0", f"{at}.downsample.1", width, 1, 2)
            x = (x + layer(y, f"{at}.conv2", f"{at}.bn2", width, 3)).clip(0)

    @jax.jit
    def ours(weights):
        encoded = Encoder().apply({"params": weights["encoder"]}, frames)
        return Trunk().apply({"params": weights["trunk"]}, encoded)[1]

    np.testing.assert_allclose(ours(RESNET18.convert(tensors)), x.transpose(0, 2, 3, 1), atol=2e-3)
