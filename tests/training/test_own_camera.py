"""`adapt`, and what `configs/custom.py` decides by itself."""

import functools
import json

import jax
import numpy as np
import pytest

from lstn_jax import CrowdCounter, InputError
from lstn_jax.annotations.own.folder import read_own
from lstn_jax.annotations.own.totals import read_totals
from lstn_jax.config_files import load_config
from lstn_jax.data.generated import generate_clip
from lstn_jax.files import cache_folder
from lstn_jax.main import main
from lstn_jax.models import dinov2
from lstn_jax.models.convlstm import ConvLstm
from lstn_jax.models.lstn import REGRESSORS
from lstn_jax.models.saved import read_model
from lstn_jax.settings import resolve
from lstn_jax.training import outcome
from lstn_jax.training.fitting import fit_to_data
from lstn_jax.video.images import to_jpeg
from tests.training.runs import TINY, contents

BRIEF = [
    "--config.dataset.working_hw=(96,128)",
    "--config.stage1.crop_hw=(32,32)",
    "--config.stage1.steps=4",
    "--config.stage1.frozen_norm_share=0",
]


@pytest.fixture(scope="module")
def camera(tmp_path_factory):
    folder, clip = (
        tmp_path_factory.mktemp("camera"),
        generate_clip(1, frames=8, frame_hw=(240, 320)),
    )
    for index, frame in enumerate(clip.frames.read(range(8))):
        (folder / f"{index}.jpg").write_bytes(to_jpeg(frame, quality=90))
    return folder


def test_adapt_asks_for_totals_and_meets_them_without_training_again(
    tiny, camera, tmp_path, capsys
):
    run = tmp_path / "run"
    command = ["adapt", str(camera), f"--workdir={run}", "--teacher=fast", TINY, *BRIEF]
    assert main(["adapt", str(camera / "0.jpg"), *command[2:]]) == 2
    assert "fewer than two of its frames" in capsys.readouterr().err
    assert main(command) == 0
    with pytest.raises(InputError):  # The teacher's labels are never taken for the user's own.
        read_own(tmp_path)
    table = run / "to_count" / "totals.csv"
    frames = [int(line[:-1]) for line in table.read_text().split()[1:]]
    assert len(frames) == 5 and all((table.parent / f"frame_{n}.jpg").exists() for n in frames)

    def total():
        return sum(CrowdCounter.load(run).count(camera / f"{n}.jpg").count for n in frames)

    trained, each = contents(run / "training"), round(total() * 1.5 / 5)
    table.write_text("frame,count\n" + "".join(f"{n},{each}\n" for n in frames))
    assert main([*command, f"--totals={table}"]) == 0
    assert total() == pytest.approx(5 * each, rel=1e-4)
    assert contents(run / "training") == trained

    corrected = contents(run)
    (tmp_path / "wrong.csv").write_text(f"frame,count\n0,{100 * each}\n")
    assert main(command) == 0
    assert main([*command, f"--totals={tmp_path / 'wrong.csv'}"]) == 2
    assert main(["adapt", str(camera / "0.jpg"), *command[2:]]) == 2
    errors = capsys.readouterr().err
    assert "wrong.csv: its totals add up to" in errors and "source_fingerprint" in errors
    assert contents(run) == corrected


@pytest.mark.parametrize(
    "text",
    [
        "frame,count\n3,12\n7,0\n9,\n",
        "\ufeffMy lobby\r\n\r\nCount;Note;Frame\r\n0,0;é;7\r\n;;\r\n12;;3\r\n12;again;3\r\n",
        "FRAME ID\tPeople\n 3 \t12.0\n7\t0",
    ],
)
def test_totals_read_alike_however_they_were_saved(tmp_path, text):
    (tmp_path / "totals.csv").write_bytes(text.encode())
    assert read_totals(tmp_path / "totals.csv", 10) == {3: 12, 7: 0}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("3,many", "line 2: the count is 'many'"),
        ("3,-1", "line 2: the count is '-1'"),
        ("3,2.5", "line 2: the count is '2.5'"),
        ("3,1.000", "line 2: the count '1.000'"),
        (",4", "line 2: the frame is ''"),
        ("10,4", "line 2: frame 10 is past"),
        ("3,4\n3,5", "line 3: frame 3 has 5 people, and 4 above"),
        ("3,\n4,0", "counts nobody"),
    ],
)
def test_doubtful_totals_are_refused_with_their_line(tmp_path, rows, message):
    (tmp_path / "totals.csv").write_text(f"frame,count\n{rows}\n")
    with pytest.raises(InputError, match=f"totals.csv: {message}"):
        read_totals(tmp_path / "totals.csv", 10)


def test_the_size_and_the_schedule_follow_the_data_and_then_the_run():
    config = load_config("configs/custom.py")

    def fitted(frames, saved):
        clips = [generate_clip(0, frames=frames, frame_hw=(54, 96))]
        return resolve(fit_to_data(config, clips, saved), accelerated=False, saved=saved)

    few = fitted(5, {})
    assert few.dataset.working_hw == (160, 288)  # Its own shape, at most three times as large.
    many = fitted(50, {"dataset": {"working_hw": [80, 144]}})
    assert many.dataset.working_hw == (80, 144)
    assert few.augment.pasted_share > many.augment.pasted_share > 0
    assert few.stage1.steps < many.stage1.steps


@pytest.mark.parametrize("spoilt", ["before", "after"])
def test_the_better_model_is_kept(spoilt):
    good, bad = read_model("fast"), read_model("fast")
    bad.variables["params"]["regressor"]["density"]["bias"] += 2
    models = (bad, good) if spoilt == "before" else (good, bad)
    kept, comparison = outcome.better_of(*models, [generate_clip(0, frames=2, frame_hw=(480, 640))])
    assert kept.fingerprint() == good.fingerprint() and comparison["kept"] != spoilt


def test_a_run_that_spoils_the_shipped_model_says_so_and_keeps_it(
    camera, tmp_path, capsys, monkeypatch
):
    def spoil(_, stages, start):
        variables = jax.tree.map(np.array, start.variables)
        variables["params"]["regressor"]["density"]["bias"] += 2
        return start._replace(variables=variables)

    monkeypatch.setattr("lstn_jax.training.loop.Trainer.train", spoil)
    clip, data = generate_clip(1, frames=8, frame_hw=(240, 320)), tmp_path / "data"
    data.mkdir()
    rows = [f"{n}.jpg,{x},{y}\n" for n in (0, 4, 7) for x, y in clip.heads_xy[n]]
    (data / "heads.csv").write_text("image,x,y\n" + "".join(rows))
    for name in ("0.jpg", "4.jpg", "7.jpg"):
        (data / name).write_bytes((camera / name).read_bytes())
    flags = [f"--data={data}", f"--workdir={tmp_path}/run", "--config.dataset.working_hw=(480,640)"]
    assert main(["--config=configs/custom.py", *flags]) == 0
    assert "Training made it worse" in capsys.readouterr().out
    assert read_model(tmp_path / "run").fingerprint() == read_model("fast").fingerprint()
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    assert metrics["validation"]["mae"] == pytest.approx(metrics["comparison"]["before"]["mae"])


@pytest.mark.parametrize("preset", ["large", "convlstm"])
def test_other_kinds_of_model_train_and_count(camera, tmp_path, monkeypatch, preset):
    monkeypatch.setattr(dinov2, "READ_LAYERS", (1,))
    monkeypatch.setattr(dinov2, "DEPTH", 1)
    tile, rng = np.zeros((1, 256, 256, 3)), np.random.default_rng(0)
    shapes = jax.eval_shape(dinov2.Encoder().init, jax.random.key(0), tile, [{}])
    encoder = jax.tree.map(lambda x: rng.normal(0, 0.02, x.shape).astype("f"), shapes["params"])
    monkeypatch.setattr("lstn_jax.models.pretrained.Publication.parameters", lambda _: encoder)
    monkeypatch.setitem(REGRESSORS, "convlstm", functools.partial(ConvLstm, False, (4,), 3))
    monkeypatch.setattr("lstn_jax.training.loop.EMPTY_SHARE", 0)  # Two steps find nobody.
    settings = {
        "model.pretrained": False,
        "dataset.working_hw": (48, 64),
        "dataset.options.train_clips": 2,
        "dataset.options.test_clips": 1,
        "dataset.options.frames": 4,
        "stage1.steps": 2,
        "stage1.batch_size": 2,
        "stage1.frozen_norm_share": 0,
        "stage2.steps": 0,
        **({"stage1.encoded_crops": 3, "stage2.fixed_layers": 1} if preset == "large" else {}),
        "stage1.crop_hw": (256, 256) if preset == "large" else (16, 16),
    }
    flags = [f"--config.{name}={value}" for name, value in settings.items()]
    assert main([f"--config=configs/synthetic.py:{preset}", f"--workdir={tmp_path}", *flags]) == 0
    weights = read_model(tmp_path).variables["params"]["regressor"]
    assert weights.get("head", weights)["density"]["bias"] != -5
    if preset == "large":
        jax.tree.map(np.testing.assert_array_equal, weights["encoder"], encoder)
        assert not list(cache_folder().glob("encoded/*.npy"))
    assert CrowdCounter.load(tmp_path).count(camera / "0.jpg").count > 0
