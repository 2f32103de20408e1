"""The real trainer on generated crowds, with a network that compiles at once."""

import json
import shutil
import signal
from pathlib import Path

import pytest
from flax import linen as nn

from lstn_jax.errors import TrainingFailed
from lstn_jax.files import write_json
from lstn_jax.main import main
from lstn_jax.models.layers import INFERENCE, Density, space_to_depth
from lstn_jax.models.lstn import REGRESSORS
from lstn_jax.models.saved import read_model
from lstn_jax.tables import runner
from tests.publishers import write_mall

SETTINGS = {
    "model.regressor": "linear",
    "dataset.working_hw": "32,32",
    "dataset.options.frame_hw": "32,32",
    "dataset.options.train_clips": 2,
    "dataset.options.test_clips": 1,
    "dataset.options.frames": 3,
    "stage1.crop_hw": "32,32",
    "stage1.steps": 3,
    "stage1.learning_rate": 0.1,
    "stage1.frozen_norm_share": 0,
}
FLAGS = [f"--config.{name}={value}" for name, value in SETTINGS.items()]
GRID = ["--datasets=synthetic", "--variants=fast,fast-no_lst", "--lambdas=0,0.001,9", "--seeds=1"]
STAGE2 = ["--config.stage2.steps=2", "--config.stage2.learning_rate=0.01"]


class Linear(nn.Module):
    @nn.compact
    def __call__(self, frames, mode=INFERENCE):
        return Density()(space_to_depth(frames / 2550, 8))


def tables(folder, *flags):
    return main(["tables", f"--workdir={folder}", *GRID, *FLAGS, *STAGE2, *flags])


def read(folder, variant, name):
    return json.loads((folder / "synthetic" / variant / "seed1" / name).read_text())


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grid")
    first = folder / "synthetic/fast-stage1/seed1"
    plain = ["--config=synthetic.py", "--config.seed=1", "--config.stage2.steps=0", "--skip_test"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(REGRESSORS, "linear", Linear)
        patch.setattr("lstn_jax.training.outcome.draw_summary", lambda *args: None)  # Slow.
        assert main(["train", *plain, f"--workdir={first}", *FLAGS]) == 0
        weights = read_model(first).fingerprint()
        assert tables(folder) == 0
    return folder, weights


@pytest.fixture
def calls(monkeypatch):
    """The runs that a grid asks for, with none trained."""
    asked = []

    def record(config, data, workdir, **options):
        asked.append("/".join(workdir.parts[-3:]))
        if config.seed == 13:
            raise TrainingFailed("It collapsed.")
        if config.seed == 14:
            raise KeyboardInterrupt

    monkeypatch.setattr(runner, "run_experiment", record)
    return asked


def test_variants_start_from_a_stage_1_that_plain_training_made(finished):
    folder, weights = finished
    variants = {"fast": 0.001, "fast-no_lst": 0, "fast-lambda_9.0": 9}
    assert {path.name for path in folder.glob("synthetic/*")} == {*variants, "fast-stage1"}
    for variant, weight in variants.items():
        config = read(folder, variant, "config.json")
        assert (config["init_from"], config["loss"]["lst_weight"]) == (weights, weight)
        assert (config["stage1"]["steps"], config["stage2"]["steps"]) == (0, 2)
    tested = [
        name for name in [*variants, "fast-stage1"] if "test" in read(folder, name, "metrics.json")
    ]
    assert tested == ["fast", "fast-no_lst"]


def test_the_page_shows_the_runs_own_scores_and_both_stages(finished):
    folder, _ = finished
    page = (folder / "tables.md").read_text(encoding="utf-8")
    test = read(folder, "fast-no_lst", "metrics.json")["test"]
    row = f"| fast without LST |  |  | {test['mae']:.2f} | {test['rmse']:.2f} | 1 | short, 3 + 2 |"
    assert f"{row} 32x32 | {runner._hardware()} |" in page
    swept = read(folder, "fast-lambda_9.0", "metrics.json")["validation"]
    assert f"| synthetic: fast | 9 | {swept['mae']:.3f} |" in page
    assert "| synthetic: fast without LST | " in page


def test_only_unfinished_runs_are_taken_up_again(finished, tmp_path, calls):
    folder = shutil.copytree(finished[0], tmp_path / "moved")
    assert (tables(folder), calls) == (0, [])
    (folder / "synthetic/fast-no_lst/seed1/metrics.json").unlink()
    assert tables(folder) == 0
    assert calls == ["synthetic/fast-stage1/seed1", "synthetic/fast-no_lst/seed1"]


def test_other_settings_are_refused_before_anything_trains(finished, calls, capsys):
    assert tables(finished[0], "--seeds=0,1", "--config.stage1.steps=4") == 2
    assert "stage1.steps: 3 there, 4 now" in capsys.readouterr().err
    assert not calls


def test_a_failed_stage_1_stops_only_its_own_variants_and_ctrl_c_stops_all(tmp_path, calls):
    assert tables(tmp_path, "--seeds=13,2", "--variants=fast", "--lambdas=0") == 3
    assert [call.removeprefix("synthetic/") for call in calls] == [
        *("fast-stage1/seed13", "fast-stage1/seed2", "fast/seed2", "fast-no_lst/seed2")
    ]
    assert tables(tmp_path, "--seeds=14,2") == 128 + signal.SIGINT
    assert len(calls) == 5


def test_a_missing_dataset_is_left_out_unless_it_was_named(tmp_path, calls, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_mall(tmp_path / "data/mall_dataset")
    for part in "AB":  # FDST has a `train_data` too.
        (tmp_path / f"data/shanghaitech/part_{part}/train_data").mkdir(parents=True)
    main(["tables", "--variants=fast-no_similarity", "--seeds=0"])
    assert calls == ["mall/fast-stage1/seed0", "mall/fast-no_similarity/seed0"]
    assert main(["tables", "--variants=fast", "--seeds=0", "--datasets=mall,fdst"]) == 2
    assert "train_data" in capsys.readouterr().err
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--variants=fast-nolst", "fast-no_lst"),
        ("--config.seed=4", "--seeds=4"),
        ("--variants=fast --lambdas=-1", "lst_weight is -1"),
        ("--variants=fast-no_lst --config.stage2.steps=0", "changes only stage 2"),
        ("--datasets=mall,mall.py", "both the dataset 'mall'"),
        ("--variants=fast --data=maal=here", "fdst, mall, ucsd"),
        ("--variants=fast", "--data"),
        ("--no_train", "holds no runs"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(flags, expected, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["tables", *flags.split()]) == 2
    assert expected in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_stage_2_keeps_the_recipe_of_a_stage_1_from_an_earlier_release(tmp_path, monkeypatch):
    seen = []
    monkeypatch.setattr(runner, "run_experiment", lambda config, *_, **__: seen.append(config))
    saved = json.loads((Path(__file__).parents[1] / "formats/version2_config.json").read_text())
    del saved["dataset"], saved["keep_better"]
    saved["stage2"]["steps"] = 0
    write_json(tmp_path / "synthetic/fast-stage1/seed0/config.json", saved)
    grid = ["--datasets=synthetic", "--variants=fast-no_lst", "--seeds=0"]
    main(["tables", f"--workdir={tmp_path}", *grid])
    second = seen[1]
    assert (second.optimizer.method, second.augment.sharpness) == ("adam", 0)
    assert (second.stage1.steps, second.stage2.steps, second.loss.lst_weight) == (0, 40, 0)
