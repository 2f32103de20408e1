import os

import jax
import numpy as np
import pytest

from lstn_jax.data.generated import generate_clip
from lstn_jax.inference.predictor import Predictor
from lstn_jax.main import main
from lstn_jax.models import vgg16
from lstn_jax.models.lstn import Lstn
from lstn_jax.models.saved import Model, save_model
from lstn_jax.ops.preprocessing import to_working

WORKING_HW = (40, 64)  # An odd number of rows at stride 8, as FDST has.
ROI = np.indices((5, 8))[1] > 1


def run_onnx(path, frames):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime.InferenceSession(path).run(["count", "density"], {"frames": frames})


def run_stablehlo(path, frames):
    return jax.export.deserialize(bytearray(path.read_bytes())).call(frames)


def random_model(regressor):
    """With every weight, statistic and bias random, so that none can be left out unseen."""
    module, rng = Lstn(regressor, (1, 2)), np.random.default_rng(0)
    shapes = jax.eval_shape(module.init, jax.random.key(0), np.zeros((1, 8, 8, 3)))

    def draw(path, leaf):
        if path[-1].key in ("var", "scale"):
            return rng.uniform(0.8, 1.2, leaf.shape).astype(np.float32)
        spread = np.sqrt(2 / np.prod(leaf.shape[:-1])) if leaf.ndim == 4 else 0.05
        return rng.normal(0, spread, leaf.shape).astype(np.float32)

    return Model(module, jax.tree.map_with_path(draw, shapes), WORKING_HW, ROI)


@pytest.mark.parametrize(
    ("regressor", "suffix", "size_hw"),
    [
        ("light", "onnx", WORKING_HW),
        ("light", "onnx", (110, 176)),
        ("light", "onnx", (25, 40)),
        ("light", "stablehlo", (80, 128)),
        ("vgg16", "onnx", WORKING_HW),
    ],
)
def test_an_export_counts_as_we_do(regressor, suffix, size_hw, tmp_path, monkeypatch):
    monkeypatch.setattr(vgg16, "WIDTHS", (8,) * 13)
    model, out = random_model(regressor), tmp_path / f"counter.{suffix}"
    save_model(model, tmp_path / "model")
    size = f"--size={size_hw[1]}x{size_hw[0]}"
    assert main(["export", f"--model={tmp_path}", f"--out={out}", size]) == 0

    frames = np.stack(list(generate_clip(2, frames=30, frame_hw=size_hw).frames.read([0, 15, 29])))
    count, density = (run_onnx if suffix == "onnx" else run_stablehlo)(out, frames)
    expected = Predictor(model)(np.stack([to_working(frame, WORKING_HW) for frame in frames])) * ROI
    assert np.ptp(expected[:, ROI]) > 0.04
    np.testing.assert_allclose(density, expected, atol=1e-4 if size_hw == WORKING_HW else 0.01)
    np.testing.assert_allclose(count, expected.sum(axis=(1, 2)), atol=0.01)


@pytest.mark.parametrize(
    ("size", "out", "expected"),
    [
        ("640", "a.onnx", "WIDTHxHEIGHT"),
        ("64x99999", "a.onnx", "8192"),
        ("64x40", "a.pt", ".onnx or .stablehlo"),
        ("40X64", "a.onnx", "region of interest is for 8x5"),
    ],
)
def test_a_bad_size_or_name_is_refused(size, out, expected, tmp_path, capsys):
    save_model(random_model("light"), tmp_path / "model")
    assert main(["export", f"--model={tmp_path}", f"--out={tmp_path / out}", f"--size={size}"]) == 2
    assert expected in capsys.readouterr().err
    assert not (tmp_path / out).exists()
