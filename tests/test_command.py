import json
import subprocess
import sys

import av
import numpy as np
import pytest

from lstn_jax import InputError
from lstn_jax.config_files import load_config
from lstn_jax.data.generated import generate_clip
from lstn_jax.main import COMMANDS, main
from lstn_jax.settings import resolve
from tests.publishers import write_mall


def test_help_shows_an_example_and_imports_nothing_heavy():
    script = f"""
import contextlib, sys
from lstn_jax.main import main
for command in {COMMANDS}:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
assert not {{"jax", "numpy", "av", "cv2"}} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert all(f"  lstn {command} " in result.stdout for command in COMMANDS)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--config=configs/fdst.py", ["data/fdst: there is no such folder", "github.com"]),
        ("--config=configs/mall.py --data=.", ["mall_gt.mat is missing", "--data"]),
        ("--config=configs/mall.py:fats", ["no preset 'fats'", "paper, fast"]),
        ("--config=configs/maal.py", ["configs/maal.py", "configs/mall.py"]),
        ("--config=mall.py --config.sed=1", ["--config.sed", "--config.seed?"]),
        ("--config=mall.py --config.preset=fast", ["--config=FILE.py:fast"]),
        ("--config=mall.py --config.optimizer.clip_norm=none", ["clip_norm=none", "float"]),
        ("inspect --config=mall.py --json=.", ["--json", "folder"]),
        ("--config=mall.py --config.seed=one", ["--config.seed=one", "int"]),
        ("--config=mall.py --config.stage1.steps=-1", ["steps is -1", "0 or more"]),
        ("--config=mall.py --config.stage1.crop_hw=(30,32)", ["(30, 32)", "multiple of 8"]),
        ("--config=fdst.py --config.dataset.grid_hw=2,2", ["grid_hw is (2, 2)", "(45, 80)"]),
        ("--config=mall.py --config.schedule=long", ["'long'", "full, short"]),
        ("--config=mall.py --config.model.regressor=vgg", ["'vgg'", "vgg16, smooth"]),
        ("--config=mall.py:fast --config.stage2.fixed_layers=3", ["at most 2 for smooth"]),
        ("report gone.csv --out=a.html", ["error: gone.csv: No such file"]),
        ("--config=mall.py --init_from=nowhere", ["nowhere: no model"]),
    ],
)
def test_a_mistake_gets_a_short_error_and_writes_nothing(
    flags, expected, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(flags.split()) == 2
    out, err = capsys.readouterr()
    assert all(part in err for part in expected), err
    assert len(err.splitlines()) <= 3 and not out and not list(tmp_path.iterdir())


@pytest.mark.parametrize("before", ["", "count a.mp4 --csv=a.csv", "count a.mp4 --every"])
def test_a_misplaced_url_is_not_echoed(before, capsys):
    with pytest.raises(SystemExit, match="2"):
        main([*before.split(), "rtsp://admin:my secret@127.0.0.1/live"])
    message = capsys.readouterr().err
    assert "rtsp://..." in message and "secret" not in message


def test_overrides_are_read_as_people_type_them():
    typed = {"loss.use_similarity": "false", "loss.lst_weight": "1", "stage1.crop_hw": "64,32"}
    config = load_config("configs/mall.py", {**typed, "stage2.learning_rate": "1E-5"})
    assert (config.loss.use_similarity, config.loss.lst_weight) == (False, 1.0)
    assert (config.stage1.crop_hw, config.stage2.learning_rate) == ((64, 32), 1e-5)


@pytest.mark.parametrize("name", ["augment.pasted_share", "stage1.frozen_norm_share"])
def test_a_share_that_is_left_open_takes_a_number_and_only_for_that_config(name):
    assert load_config("configs/custom.py", {name: "1"})[name] == 1
    assert load_config("configs/custom.py")[name] is None
    with pytest.raises(InputError, match="type float"):
        load_config("configs/custom.py", {name: "half"})


def test_hardware_decides_only_what_neither_the_user_nor_the_run_so_far_has():
    config = load_config("configs/mall.py", {"stage2.steps": "7"})
    on_gpu, on_cpu = (resolve(config, accelerated=fast, saved={}) for fast in (True, False))
    assert (on_gpu.schedule, on_gpu.dtype, on_gpu.stage2.steps) == ("full", "bfloat16", 7)
    assert (on_cpu.schedule, on_cpu.dtype, on_cpu.stage2.steps) == ("short", "float32", 7)
    assert on_cpu.stage1.steps < on_gpu.stage1.steps
    assert resolve(config, accelerated=True, saved=on_cpu.to_dict()) == on_cpu


@pytest.mark.parametrize(
    ("name", "flags", "fixed"),
    [
        ("mall.py:fast", {}, (2, 2)),
        ("mall.py:fast", {"stage1.fixed_layers": "0"}, (0, 2)),
        ("mall.py:fast", {"schedule": "full"}, (0, 0)),
        ("mall.py:fast", {"model.pretrained": "false"}, (0, 0)),
        ("mall.py:fast", {"model.regressor": "pyramid"}, (0, 0)),
        ("shipped.py:fast", {}, (0, 0)),
        ("custom.py", {}, (0, 0)),
    ],
)
def test_first_layers_are_fixed_only_in_a_short_run_from_the_shipped_model(name, flags, fixed):
    config = resolve(load_config(f"configs/{name}", flags), accelerated=False, saved={})
    assert (config.stage1.fixed_layers, config.stage2.fixed_layers) == fixed


def test_inspect_reports_all_splits_in_source_pixels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    heads = np.concatenate(write_mall(tmp_path / "data/mall")) - 0.5
    assert main(["inspect", "--config=configs/mall.py", "--json=read.json"]) == 0
    read = json.loads((tmp_path / "read.json").read_text())
    assert (read["labelled_frames"], read["points"]) == (30, len(heads))
    np.testing.assert_allclose(read["mean_xy"], heads.mean(axis=0))
    assert (tmp_path / "runs/mall_labels.png").read_bytes().startswith(b"\x89PNG")


def test_a_generated_video_comes_with_its_labels_and_replaces_nothing(tmp_path):
    command = ["generate", str(tmp_path / "crowd.mp4"), "--height=48", "--frames=3", "--seed=2"]
    assert main(command) == 0
    with av.open(tmp_path / "crowd.mp4") as video:
        assert [(frame.height, frame.width) for frame in video.decode(video=0)] == [(48, 64)] * 3
    heads_xy = np.concatenate([*generate_clip(2, frames=3, frame_hw=(48, 64)).heads_xy.values()])
    listed = np.loadtxt(tmp_path / "crowd.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(listed[:, 1:], heads_xy, atol=0.006)
    assert main(command) == 2
