"""What a release stored must open in every later one. Add an archive for each new format version.

Their weights repeat, so that they pack small. Checkpoints are still at version 1.
"""

import contextlib
import json
import shutil
import tarfile
from pathlib import Path

import jax
import numpy as np
import optax
import pytest

from lstn_jax import CrowdCounter, InputError
from lstn_jax.config_files import load_config
from lstn_jax.data.generated.fdst_layout import write_fdst
from lstn_jax.files import write_json
from lstn_jax.inference.predictor import Predictor
from lstn_jax.main import main
from lstn_jax.models.saved import read_model
from lstn_jax.settings import resolve
from lstn_jax.training.checkpoints import Checkpoint, Checkpoints
from lstn_jax.training.optimizer import make_optimizer
from lstn_jax.training.run_folder import RunFolder
from lstn_jax.training.step import Objective

FRAMES = (np.arange(48 * 64 * 3) % 251).astype(np.uint8).reshape(1, 48, 64, 3)
OPTIMIZER = make_optimizer(
    steps=9, learning_rate=1, warmup_share=0, weight_decay=0, clip_norm=5, pretrained_rate=1
)


def unpack(name, folder):
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def version1(tmp_path):
    return unpack("version1", tmp_path / "version1")


def test_a_version_1_model_counts_as_it_did(version1):
    model = read_model(version1)
    assert (model.working_hw, model.module.grid_hw, model.roi.sum()) == ((48, 64), (1, 2), 36)
    assert Predictor(model)(FRAMES).sum() == pytest.approx(43.1362, abs=1e-3)


def test_a_version_1_checkpoint_fits_todays_optimizer(version1):
    checkpoint = Checkpoints(version1 / "checkpoints").restore()
    jax.tree.map(
        np.testing.assert_array_equal, checkpoint.variables, read_model(version1).variables
    )
    today = jax.eval_shape(OPTIMIZER.init, Objective("poisson").trainable(checkpoint.variables))
    restored = jax.tree.structure(today).unflatten(checkpoint.optimizer)
    assert jax.tree.map(np.shape, restored) == jax.tree.map(np.shape, today)
    assert checkpoint.step == 3
    assert optax.tree.get(restored, "nu")["regressor/stem/conv/kernel"].mean() == 0.25


@pytest.mark.parametrize("how", ["resumed", "init_from"])
def test_fast_goes_on_with_the_network_of_a_version_1_run(version1, tmp_path, monkeypatch, how):
    seen = []
    monkeypatch.setattr(
        "lstn_jax.training.loop.Trainer.train",
        lambda _, stages, start: seen.append((start.step, stages[0])) or start,
    )
    write_fdst(tmp_path / "data", videos=4, frames=2, sizes_hw=((72, 128),) * 2)
    run, before = tmp_path / "run", read_model(version1).variables
    flags = [f"--data={tmp_path}/data", f"--workdir={run}", "--config.dataset.working_hw=(72,128)"]
    if how == "resumed":
        shutil.copytree(version1 / "checkpoints", run / "checkpoints")
        shutil.copy(Path(__file__).with_name("version1_config.json"), run / "config.json")
    else:
        flags.append(f"--init_from={version1}")
    assert main(["--config=configs/fdst.py:fast", "--skip_test", *flags]) == 0
    jax.tree.map(np.testing.assert_array_equal, read_model(run).variables, before)
    ((step, stage),) = seen
    if how == "resumed":
        assert (step, len(stage.steps), stage.objective.regression) == (3, 4000, "poisson")


def test_a_version_2_model_counts_as_it_did(tmp_path):
    counter = CrowdCounter.load(unpack("version2", tmp_path))
    assert counter.count(FRAMES[0]).count == pytest.approx(93.0911, abs=1e-3)


def test_a_version_2_run_keeps_its_network_and_optimizer():
    saved = json.loads(Path(__file__).with_name("version2_config.json").read_text())
    config = RunFolder(Path()).continued(load_config("configs/custom.py"), saved)
    assert (config.model.regressor, config.optimizer.method) == ("pyramid", "adam")
    assert (config.stage1.steps, config.augment.sharpness, config.keep_better) == (508, 0, True)


@pytest.mark.parametrize("flags", [[], ["--init_from=fast"]])
def test_a_version_2_run_that_began_from_the_fast_of_its_day_ends_with_the_better_model(
    tmp_path, monkeypatch, capsys, flags
):
    monkeypatch.setattr("lstn_jax.training.loop.Trainer.train", lambda _, stages, start: start)
    write_fdst(tmp_path / "data", videos=4, frames=2, sizes_hw=((72, 128),) * 2)
    run, old = tmp_path / "run", read_model(unpack("version2", tmp_path / "old"))
    saved = json.loads(Path(__file__).with_name("version2_config.json").read_text())
    del saved["dataset"]
    write_json(run / "config.json", {**saved, "init_from": old.fingerprint() if flags else None})
    command = [
        *("--config=configs/fdst.py:fast", f"--data={tmp_path}/data", f"--workdir={run}", *flags),
        *("--config.dataset.working_hw=(72,128)", "--config.keep_better=True", "--skip_test"),
    ]
    assert main(command) == 2  # With no checkpoint, its first weights are gone.
    assert "--workdir" in capsys.readouterr().err
    with contextlib.closing(Checkpoints(run / "checkpoints")) as checkpoints:
        checkpoints.save(Checkpoint(0, old.variables, [np.zeros(())], {}))
    assert main(command) == 0
    assert read_model(run).fingerprint() == read_model("fast").fingerprint()


@pytest.mark.parametrize(("name", "count"), [("fast", 37.0902), ("large", 31.0892)])
def test_a_version_3_model_counts_as_it_did(tmp_path, name, count):
    counter = CrowdCounter.load(unpack("version3", tmp_path) / name)
    assert counter.count(FRAMES[0]).count == pytest.approx(count, abs=1e-2)


@pytest.mark.parametrize(
    ("version", "name"), [(3, "mall.py:large"), (4, "ucsd.py:csrnet"), (5, "mall.py:fast")]
)
def test_a_run_keeps_a_recipe_that_has_changed_since(version, name):
    path = Path(__file__).with_name(f"version{version}_config.json")
    saved, today = json.loads(path.read_text()), load_config(f"configs/{name}")
    today.augment.stretch = 0.3
    today.dataset.validation_share = saved["dataset"]["validation_share"]
    config = resolve(RunFolder(Path()).continued(today, saved), accelerated=True, saved=saved)
    del saved["format_version"], saved["init_from"]
    saved["augment"]["stretch"] = 0
    assert json.loads(config.to_json()) == saved


def test_an_old_run_whose_recipe_still_holds_refuses_other_settings(tmp_path):
    today = resolve(load_config("configs/mall.py:accurate"), accelerated=False, saved={})
    write_json(tmp_path / "config.json", {**today.to_dict(), "format_version": 3})
    run = RunFolder(tmp_path)
    today.stage1.steps = 7
    with pytest.raises(InputError, match=r"stage1\.steps: 2500 there, 7 now"):
        run.require_same(run.continued(today, run.read("config.json")).to_dict())
