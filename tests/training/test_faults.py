"""Full disks, other devices, and work that must not be done twice."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from lstn_jax import evaluation
from lstn_jax.training import loop
from lstn_jax.training.logs import Logs
from tests.training.runs import (
    TINY,
    after_step,
    command,
    contents,
    largest_difference,
    saved_steps,
    train,
)


@pytest.fixture
def disk(tmp_path):
    """A real file system of 8 MiB."""
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs is not allowed here")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk, leaving_kib=0):
    (disk / "ballast").write_bytes(bytes(shutil.disk_usage(disk).free - 1024 * leaving_kib))


def error_of(capsys):
    return capsys.readouterr().err.partition("lstn: error: ")[2]


@pytest.mark.parametrize("leaving_kib", [0, 40])
def test_a_full_disk_keeps_the_last_checkpoint(data, tiny, disk, leaving_kib, monkeypatch, capsys):
    run = disk / "run"
    with monkeypatch.context() as patch:
        patch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        after_step(patch, 4, lambda *result: fill(disk, leaving_kib) or result)
        assert train(data, run, TINY) == 2
    assert error_of(capsys).startswith(f"{run / 'checkpoints'}: cannot save step 4")
    assert saved_steps(run) == [1, 2, 3]
    (disk / "ballast").unlink()
    assert train(data, run, TINY) == 0
    assert contents(run / "model") == contents(tiny / "model")


def test_a_full_disk_leaves_no_half_of_a_model(data, tiny, disk, capsys):
    run = shutil.copytree(tiny, disk / "run", ignore=shutil.ignore_patterns("model"))
    fill(disk, leaving_kib=16)
    assert train(data, run, TINY) == 2
    assert f"{run / 'model'}: No space left on device" in error_of(capsys)
    assert not list(run.glob("*model"))

    (disk / "ballast").unlink()
    (run / ".draft-1-model").mkdir()  # As `kill -9` leaves it.
    assert train(data, run, TINY) == 0
    assert [path.name for path in run.glob("*model")] == ["model"]
    assert contents(run / "model") == contents(tiny / "model")


def test_a_full_disk_leaves_no_half_of_the_prepared_data(
    data, tiny, disk, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("LSTN_CACHE", str(disk))
    fill(disk, leaving_kib=16)
    assert train(data, tmp_path / "run", TINY) == 2
    message = error_of(capsys)
    assert str(disk) in message and "No space left" in message and "LSTN_CACHE" in message
    assert not (tmp_path / "run").exists() and not list(disk.rglob("*array_record*"))
    (disk / "ballast").unlink()
    assert train(data, tmp_path / "run", TINY) == 0
    assert contents(tmp_path / "run/model") == contents(tiny / "model")


def test_a_full_disk_ends_the_logs_but_not_the_run(disk, caplog):
    logs = Logs(disk / "logs", 1)
    fill(disk)
    for step in range(500):
        logs.add("loss", {"total": 1.0}, step)
    logs.close()
    assert caplog.text.count("goes on without logs") == 1


def test_a_checkpoint_of_eight_devices_resumes_on_one_and_the_reverse(
    data, tiny, tmp_path, monkeypatch
):
    after_step(monkeypatch, 2, lambda *result: os.kill(os.getpid(), signal.SIGINT) or result)
    with pytest.raises(SystemExit, match="130"):
        train(data, tmp_path, TINY)
    stop = [sys.executable, "-m", "tests.training.host", str(int(signal.SIGTERM)), "2"]
    one = subprocess.run(
        [*stop, *command(data, tmp_path, TINY)],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "JAX_NUM_CPU_DEVICES": "1"},
        capture_output=True,
        text=True,
    )
    assert "on 1 x cpu" in one.stderr and saved_steps(tmp_path) == [0, 2, 4], one.stderr
    assert train(data, tmp_path, TINY) == 0
    assert largest_difference(tmp_path, tiny) < 1e-5


def test_a_second_run_in_the_folder_does_not_disturb_the_first(
    data, tiny, tmp_path, monkeypatch, capsys
):
    codes = []
    after_step(monkeypatch, 3, lambda *result: codes.append(train(data, tmp_path, TINY)) or result)
    assert train(data, tmp_path, TINY) == 0
    assert codes == [2] and "another run is using it" in error_of(capsys)
    assert contents(tmp_path / "model") == contents(tiny / "model")


def test_skipping_the_test_scores_the_last_weights_once(data, tiny, tmp_path, monkeypatch):
    calls, evaluate = [], evaluation.evaluate
    monkeypatch.setattr(evaluation, "evaluate", lambda *args: calls.append(args) or evaluate(*args))
    assert train(data, tmp_path, TINY, "--skip_test", **{"stage2.steps": 0}) == 0
    assert len(calls) == 1 and (tmp_path / "summary.png").exists()


def test_resuming_needs_neither_first_weights_nor_the_model_it_began_from(
    data, tiny, tmp_path, monkeypatch, capsys
):
    source = shutil.copytree(tiny / "model", tmp_path / "source")
    run, flags = tmp_path / "run", [TINY, f"--init_from={source}", "--config.stage2.steps=0"]
    assert train(data, run, *flags) == 0
    unbroken = contents(run / "model")
    shutil.rmtree(source)
    shutil.rmtree(run / "model")
    monkeypatch.delattr("lstn_jax.training.starting.first_weights")
    assert train(data, run, *flags) == 0
    assert contents(run / "model") == unbroken

    shutil.copytree(run / "model", source)  # Another model by the same name is still noticed.
    assert train(data, run, *flags) == 2
    assert "init_from" in error_of(capsys)
