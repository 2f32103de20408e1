import os

import jax
import numpy as np
import pytest

from lstn_jax import CrowdCounter
from lstn_jax.data.generated import generate_clip
from lstn_jax.export import network
from lstn_jax.inference.predictor import Predictor
from lstn_jax.main import main
from lstn_jax.models import dinov2, vgg16
from lstn_jax.models.lstn import Lstn
from lstn_jax.models.saved import Model, save_model
from lstn_jax.ops.preprocessing import resize, to_working
from lstn_jax.video.images import read_image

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
        ("smooth", "onnx", (110, 176)),
        ("light", "onnx", (25, 40)),
        ("light", "stablehlo", (80, 128)),
        ("vgg16", "onnx", WORKING_HW),
        ("resnet18", "onnx", WORKING_HW),
        ("mcnn", "onnx", WORKING_HW),
        ("dinov2", "onnx", WORKING_HW),
    ],
)
def test_an_export_counts_as_we_do(regressor, suffix, size_hw, tmp_path, monkeypatch):
    monkeypatch.setattr(vgg16, "WIDTHS", (8,) * 13)
    monkeypatch.setattr(dinov2, "READ_LAYERS", (1,))
    monkeypatch.setattr(dinov2, "DEPTH", 1)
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
    "size_hw", [(40, 60), (32, 48), (16, 24), (42, 74), (102, 154), (165, 247)]
)
def test_an_export_resizes_to_the_same_bytes(size_hw):
    frame = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    exported = jax.jit(network._resize, static_argnums=1)(frame[None], size_hw)[0]
    assert np.mean(exported != resize(frame, size_hw)) < 0.002


def test_the_shipped_model_takes_its_finer_look_in_onnx_too(tmp_path):
    out, counter = tmp_path / "fast.onnx", CrowdCounter.load()
    assert main(["export", "--model=fast", f"--out={out}", "--size=640x480"]) == 0
    plain, small = (
        next(generate_clip(2, frames=1, frame_hw=size).frames.read([0]))
        for size in ((480, 640), (240, 320))
    )
    frames = np.stack([plain, np.pad(small, ((0, 240), (0, 320), (0, 0)))])
    expected = [counter.count(frame).count for frame in frames]
    assert abs(counter._predictor(frames[1:]).sum() - expected[1]) > 0.1
    np.testing.assert_allclose(run_onnx(out, frames)[0], expected, atol=0.01)
    np.testing.assert_allclose(run_onnx(out, frames[:1])[0], expected[:1], atol=0.01)


def test_exports_count_real_frames_as_we_do(real_data, tmp_path):
    out, counter = tmp_path / "fast.onnx", CrowdCounter.load()
    for pattern in ("mall_dataset/frames/*.jpg", "shanghaitech/**/train_data/images/*.jpg"):
        frames = np.stack([read_image(path) for path in sorted(real_data.glob(pattern))[:400:50]])
        size = f"--size={frames.shape[2]}x{frames.shape[1]}"
        assert main(["export", "--model=fast", f"--out={out}", size]) == 0
        expected = [counter.count(frame).count for frame in frames]
        np.testing.assert_allclose(run_onnx(out, frames)[0], expected, atol=0.01)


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
