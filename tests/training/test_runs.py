"""The real job, on tiny data, on eight devices."""

import json
import os
import shutil
import signal
from pathlib import Path

import jax
import numpy as np
import orbax.checkpoint as ocp
import pytest
from filelock import FileLock
from flax.traverse_util import flatten_dict, unflatten_dict

from lstn_jax import load_model
from lstn_jax.main import main
from lstn_jax.models import vgg16
from lstn_jax.models.saved import Model, read_model, save_model
from lstn_jax.training import loop
from tests.training.runs import SETTINGS, after_step, contents, train


def test_a_run_scores_every_test_frame_as_evaluate_and_count_do(data, finished, tmp_path):
    test = json.loads((finished / "metrics.json").read_text())["test"]
    model, scores = f"--model={finished}", tmp_path / "scores.json"
    assert main(["evaluate", "--config=fdst.py", f"--data={data}", model, f"--json={scores}"]) == 0
    assert json.loads(scores.read_text())["test"] == test

    videos, csv = sorted(data.glob("test_data/*")), tmp_path / "counts.csv"
    assert main(["count", *map(str, videos), model, f"--csv={csv}", "--every_frame"]) == 0
    counts = np.genfromtxt(csv, delimiter=",", names=True)["count"]
    labels = [json.loads(path.read_text()) for path in sorted(data.glob("test_data/*/*.json"))]
    errors = counts - [len(entry["regions"]) for label in labels for entry in label.values()]
    assert test["frames"] == len(errors) == 8
    assert test["mae"] == pytest.approx(np.abs(errors).mean(), abs=0.01)
    by_clip = json.loads(scores.read_text())["test_clips"]
    assert by_clip["test_data/5"]["bias"] == pytest.approx(errors[4:].mean(), abs=0.01)
    assert test["rmse"] == pytest.approx(np.sqrt(np.square(errors).mean()), abs=0.01)


def test_a_run_leaves_a_picture_logs_and_no_path(data, finished):
    assert (finished / "summary.png").read_bytes().startswith(b"\x89PNG")
    logs = b"".join(contents(finished / "logs").values())
    assert all(tag in logs for tag in (b"loss/regression", b"loss/warp", b"validation/mae"))
    kept = [(finished / "config.json").read_bytes(), *contents(finished / "model").values()]
    assert not any(str(data.parent).encode() in file for file in kept)


def test_orbax_alone_restores_the_weights_of_the_model(finished):
    restored = ocp.StandardCheckpointer().restore(finished / "checkpoints/8/weights")
    jax.tree.map(np.testing.assert_array_equal, restored, load_model(finished)[1])


def test_a_finished_run_is_not_done_again_after_being_moved(data, run, tmp_path, capsys):
    before = contents(run)
    assert train(shutil.copytree(data, tmp_path / "data"), run) == 0
    assert contents(run) == before
    assert "3.35   4.45" in capsys.readouterr().out  # The paper's.


def test_other_settings_or_data_are_named_and_overwrite_nothing(data, run, tmp_path, capsys):
    before = contents(run)
    assert train(data, run, seed=3, **{"loss.lst_weight": 0.1}) == 2
    message = capsys.readouterr().err
    assert "seed: 0 there, 3 now" in message and "loss.lst_weight: 0.001 there, 0.1 now" in message

    other = shutil.copytree(data, tmp_path / "data")
    shutil.copy(other / "train_data/1/004.json", other / "train_data/1/001.json")
    assert train(other, run) == 2
    assert "data_fingerprint" in capsys.readouterr().err
    assert contents(run) == before


def test_two_runs_cannot_share_a_folder(data, run, capsys):
    with FileLock(run / ".lock"):
        assert train(data, run) == 2
    assert "another run is using it" in capsys.readouterr().err


def test_a_stopped_run_resumes_to_the_same_bits(data, finished, tmp_path, monkeypatch):
    def terminate(*result):
        os.kill(os.getpid(), signal.SIGTERM)
        return result

    after_step(monkeypatch, 3, terminate)
    with pytest.raises(SystemExit, match="143"):
        train(data, tmp_path)
    assert (tmp_path / "checkpoints/3").is_dir() and not (tmp_path / "model").exists()
    assert train(data, tmp_path) == 0
    assert contents(tmp_path / "model") == contents(finished / "model")


def test_a_damaged_newest_checkpoint_gives_way_to_the_one_before(data, finished, run):
    shutil.rmtree(run / "model")
    for path in (run / "checkpoints/8/weights").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:20])
    assert train(data, run) == 0
    assert contents(run / "model") == contents(finished / "model")


def test_a_nan_loss_stops_the_run_and_keeps_the_last_good_checkpoint(
    data, tmp_path, monkeypatch, capsys
):
    def poison(state, losses):
        return state._replace(variables=jax.tree.map(lambda x: x * np.nan, state.variables)), losses

    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    after_step(monkeypatch, 3, poison)
    assert train(data, tmp_path) == 2
    assert "NaN" in capsys.readouterr().err
    assert max(int(path.name) for path in (tmp_path / "checkpoints").iterdir()) == 2
    weights = ocp.StandardCheckpointer().restore(tmp_path / "checkpoints/2/weights")
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(weights))
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("layer", ["density/bias", "head/norm/bias"])
def test_a_collapsed_run_says_so_each_time_and_reports_no_score(
    data, finished, tmp_path, capsys, layer
):
    model = read_model(finished)
    parameters = flatten_dict(model.variables["params"], sep="/")
    parameters["regressor/density/bias"] = np.float32(-2)  # Flat, it is then about 18 people.
    parameters[f"regressor/{layer}"] = np.full_like(parameters[f"regressor/{layer}"], -60)
    model.variables["params"] = unflatten_dict(parameters, sep="/")
    save_model(Model(model.module, model.variables, model.working_hw), tmp_path / "dead")
    for _ in range(2):
        assert train(data, tmp_path / "run", f"--init_from={tmp_path / 'dead'}") == 2
        out, err = capsys.readouterr()
        assert "collapsed to an empty map in stage1" in err and not out
    assert not (tmp_path / "run/model").exists() and not (tmp_path / "run/metrics.json").exists()


def test_the_paper_preset_starts_from_imagenet_and_fixes_ten_layers_in_stage_2(
    data, tmp_path, monkeypatch
):
    def trunk(step):
        weights = ocp.StandardCheckpointer().restore(tmp_path / f"checkpoints/{step}/weights")
        layers = weights["params"]["regressor"]["trunk"]
        return [layers[f"conv{layer}"]["kernel"].tobytes() for layer in range(1, 14)]

    rng = np.random.default_rng(0)
    imagenet = {
        f"conv{layer}": {
            "kernel": rng.normal(0, 0.2, (3, 3, 3 if layer == 1 else 8, 8)).astype(np.float32),
            "bias": np.zeros(8, np.float32),
        }
        for layer in range(1, 14)
    }
    monkeypatch.setattr(vgg16, "WIDTHS", (8,) * 13)
    with monkeypatch.context() as online:
        online.setattr("lstn_jax.models.pretrained.Publication.parameters", lambda _: imagenet)
        assert train(data, tmp_path, preset="paper", dtype="bfloat16") == 0
    assert trunk(0) == [layer["kernel"].tobytes() for layer in imagenet.values()]
    assert list(map(bytes.__eq__, trunk(0), trunk(6))) == [True] * 4 + [False] * 9
    assert list(map(bytes.__eq__, trunk(6), trunk(8))) == [True] * 10 + [False] * 3

    shutil.rmtree(tmp_path / "model")  # Resuming needs no download.
    assert train(data, tmp_path, preset="paper", dtype="bfloat16") == 0


def test_the_colab_notebook_resumes_a_run_counts_and_restores(data, finished, run):
    notebook = json.loads((Path(__file__).parents[2] / "notebooks/colab.ipynb").read_text())
    choices, *cells = (
        "".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"
    )
    shutil.rmtree(run / "model")
    shutil.rmtree(run / "checkpoints/8")
    exec(choices, names := {})
    names.update(CONFIG="configs/fdst.py:fast", DATA=data, RUN=run, VIDEO=data / "test_data/4")
    names["SETTINGS"] = [f"--config.{name}={value}" for name, value in SETTINGS.items()]
    for cell in cells:
        exec(cell, names)
    jax.tree.map(np.testing.assert_array_equal, names["variables"], load_model(finished)[1])
    assert len((run / "counts.csv").read_text().splitlines()) == 1 + 4
