import jax
import numpy as np
import pytest

from lstn_jax import CrowdCounter, InputError
from lstn_jax.annotations.clip import Clip, ImageFiles
from lstn_jax.evaluation import evaluate
from lstn_jax.inference.predictor import Predictor
from lstn_jax.models.convlstm import ConvLstm
from lstn_jax.models.lstn import REGRESSORS, Lstn, initial_variables
from lstn_jax.models.saved import Model
from lstn_jax.video.images import read_image, to_jpeg


@pytest.fixture
def files(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(7):
        cells = rng.integers(0, 256, (2, 2, 3), np.uint8).repeat(8, 0).repeat(8, 1)
        (tmp_path / f"{index}.jpg").write_bytes(to_jpeg(cells, quality=90))
    return sorted(tmp_path.glob("*.jpg"))


def small_model(monkeypatch, bidirectional):
    settings = {"bidirectional": bidirectional, "widths": (4,), "window": 3}
    monkeypatch.setitem(REGRESSORS, f"lstm{bidirectional}", lambda **k: ConvLstm(**settings, **k))
    module = Lstn(f"lstm{bidirectional}", (1, 1))
    variables = jax.device_get(initial_variables(module, 0))
    variables["params"]["regressor"]["density"] = {
        "kernel": np.full(4 + 4 * bidirectional, 3.0),
        "bias": 0.0,
    }
    return Model(module, variables, (16, 16))


@pytest.mark.parametrize("bidirectional", [False, True])
def test_state_stays_in_its_window_and_its_video(monkeypatch, files, bidirectional):
    model = small_model(monkeypatch, bidirectional)

    def counts(*videos):
        clips = [
            Clip(str(n), ImageFiles(video), dict.fromkeys(range(len(video)), np.zeros((0, 2))))
            for n, video in enumerate(videos)
        ]
        return evaluate(model, clips).estimated

    plain = counts(files)
    changed = counts([files[0], files[6], *files[2:]]) != plain
    assert changed.tolist() == [bidirectional, True, True] + [False] * 4
    np.testing.assert_array_equal(counts(files[:2], files)[2:], plain)

    counter = CrowdCounter(Predictor(model))
    np.testing.assert_allclose([r.count for r in counter.stream(files[0].parent)], plain, 1e-6)
    camera = counter.session()
    pushed = [camera.count(read_image(file)).count for file in files]
    assert np.allclose(pushed, plain, 1e-6) != bidirectional  # It has no later frames.


def test_frames_before_damage_are_counted_though_their_window_is_not_full(monkeypatch, files):
    files[6].write_bytes(b"cut off")
    files[5].write_bytes(b"cut off")
    counter, frames = CrowdCounter(Predictor(small_model(monkeypatch, False))), []
    with pytest.raises(InputError, match=r"5\.jpg"):
        frames.extend(result.frame for result in counter.stream(files[0].parent))
    assert frames == [0, 1, 2, 3, 4]
