"""Runs the files and commands of `docs/extending.md`."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lstn_jax.annotations.clip import Clip
from lstn_jax.data.generated import generate_clip
from lstn_jax.data.registry import builder_class, register_dataset
from lstn_jax.errors import InputError
from lstn_jax.main import main
from lstn_jax.models.lstn import REGRESSORS
from lstn_jax.presets import PRESETS

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text(encoding="utf-8")
TINY = [
    "--config.dataset.working_hw=32,32",
    "--config.stage1.crop_hw=32,32",
    "--config.stage1.steps=2",
    "--config.stage1.frozen_norm_share=0",
    "--config.stage2.steps=0",
]


def forget():
    """As in a new process."""
    REGRESSORS.pop("patches", None)
    REGRESSORS.pop("changes", None)
    PRESETS.pop("patches", None)


@pytest.fixture
def commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for code, name in re.findall(r"```python\n(# (\w+\.py)\n.*?)```", PAGE, re.DOTALL):
        Path(name).write_text(code)
    for seed, video in enumerate(["train/1", "test/1"]):
        clip, folder = generate_clip(seed, frames=3, frame_hw=(32, 32)), Path("station", video)
        folder.mkdir(parents=True)
        for index, frame in enumerate(clip.frames.read(range(3))):
            Image.fromarray(frame).save(folder / f"{index:04}.png")
            np.savetxt(folder / f"{index:04}.txt", clip.heads_xy[index][:1])
    yield [line.split() for line in re.findall(r"^lstn (.*)", PAGE, re.MULTILINE)]
    forget()


def test_the_pages_regressor_trains_on_its_dataset_and_loads_only_once_registered(commands, capsys):
    train, count, tables = commands
    assert main([*train, *TINY]) == 0
    test = json.loads(Path("runs/mine/metrics.json").read_text())["test"]
    assert (test["frames"], test["mean_count"]) == (3, 1)

    forget()
    assert main([word for word in count if not word.startswith("--register")]) == 2
    assert "'patches'" in capsys.readouterr().err
    assert main([*count, "--every_frame"]) == 0
    with Path("station.csv").open() as file:
        counts = [float(row["count"]) for row in csv.DictReader(file)]
    assert np.mean(counts) - 1 == pytest.approx(test["bias"], abs=0.01)

    forget()
    assert main([*tables, *TINY]) == 0
    assert f"| patches |  |  | {test['mae']:.2f} |" in capsys.readouterr().out


def test_the_pages_temporal_module_trains(commands):
    flags = ["--register=changes.py", "--config.model.regressor=changes"]
    assert main([*commands[0], *flags, *TINY]) == 0
    assert json.loads(Path("runs/mine/metrics.json").read_text())["test"]["frames"] == 3


def test_a_missing_file_to_register_is_named(capsys):
    assert main(["count", "a.mp4", "--register=nowhere.py"]) == 2
    assert "nowhere.py: there is no such Python file" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["mall", "My set", "../up"])
def test_a_dataset_needs_a_plain_name_of_its_own(name):
    with pytest.raises(InputError, match="cannot be registered"):
        register_dataset(name, dict)


HEADS = np.zeros((1, 2))


@pytest.mark.parametrize(
    ("splits", "expected"),
    [
        ({"training": [Clip("a", None, {0: HEADS})]}, "Give 'train'"),
        ({"train": [Clip("a", None, {0: HEADS})] * 2}, "two clips named 'a'"),
        ({"train": [Clip("a", None, {1: HEADS, 0: HEADS})]}, "out of order"),
        ({"train": [Clip("a", None, {0: HEADS[0]})]}, r"shape \(2,\) for frame 0 of a"),
    ],
)
def test_a_readers_mistake_is_named(splits, expected):
    register_dataset("mistaken", lambda folder: splits)
    with pytest.raises(InputError, match=expected):
        builder_class("mistaken").find_clips(Path())
