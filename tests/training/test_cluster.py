"""Two real processes on loopback, against one process with the same global batch."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lstn_jax.annotations.clip import Clip
from lstn_jax.data import pipeline
from lstn_jax.data.augment import Augmentation, Pair
from lstn_jax.training.scoring import share_of
from tests.training.runs import TINY, command, largest_difference, saved_steps, train


def two_hosts(data, folder, *, fault=(0, 0), slurm=False, flags_of_second=()):
    """Each in a folder of its own. `fault` is a signal for the second, and after how many steps."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    processes = []
    for host in (0, 1):
        env = {**os.environ, "JAX_NUM_CPU_DEVICES": "1"}
        flags = [f"--coordinator=127.0.0.1:{port}", "--hosts=2", f"--host_index={host}"]
        if slurm:
            flags = ["--cluster=slurm"]
            env.update(SLURM_JOB_ID="1", SLURM_STEP_NODELIST="127.0.0.1", SLURM_NTASKS="2")
            env.update(SLURM_PROCID=str(host), SLURM_LOCALID="0", JAX_COORDINATOR_PORT=str(port))
            env.update(JAX_COORDINATOR_BIND_ADDRESS=f"127.0.0.1:{port}")
        flags += flags_of_second if host else ()
        args = command(data, folder / f"host{host}", TINY, *flags)
        args = ["-m", "tests.training.host", *map(str, fault if host else (0, 0)), *args]
        with (folder / f"{host}.txt").open("w") as output:
            processes.append(
                subprocess.Popen(
                    [sys.executable, *args],
                    cwd=Path(__file__).parents[2],
                    env=env,
                    stdout=output,
                    stderr=output,
                )
            )
    try:
        codes = [process.wait(240) for process in processes]
    finally:
        for process in processes:
            process.kill()
    return codes, [(folder / f"{host}.txt").read_text() for host in (0, 1)]


def test_two_hosts_outlive_a_stop_and_a_lost_host_and_end_as_one_process_does(data, tiny, tmp_path):
    run = tmp_path / "host0"
    codes, said = two_hosts(data, tmp_path, fault=(int(signal.SIGTERM), 3))
    assert codes == [143, 143], said
    assert saved_steps(run) == [0, 3]

    codes, said = two_hosts(data, tmp_path, fault=(int(signal.SIGKILL), 1))
    assert codes == [2, -signal.SIGKILL], said
    assert "Another host was lost" in said[0] and "Traceback" not in said[0]
    assert saved_steps(run) == [0, 3]

    codes, said = two_hosts(data, tmp_path, slurm=True)
    assert codes == [0, 0], said
    assert all("Resuming from step 3" in text for text in said)
    assert ["Model:" in text for text in said] == [True, False]
    assert not (tmp_path / "host1").exists()

    scored = [[line for line in text.splitlines() if "scored test" in line] for text in said]
    assert len(scored[0]) == len(scored[1]) == 4 and len({*scored[0], *scored[1]}) == 8
    two, one = (json.loads((path / "metrics.json").read_text()) for path in (run, tiny))
    assert two["test"] == pytest.approx(one["test"], abs=1e-3)
    assert list(two["test_clips"]) == list(one["test_clips"])
    assert largest_difference(run, tiny) < 1e-5


def test_hosts_that_differ_all_say_how_and_write_nothing(data, tmp_path):
    codes, said = two_hosts(data, tmp_path, flags_of_second=["--config.seed=7"])
    assert codes == [2, 2], said
    assert all("seed: 0 on host 0, 7 on host 1" in text for text in said)
    assert not (tmp_path / "host0").exists()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--hosts=2", "needs --coordinator and --host_index"),
        ("--coordinator=127.0.0.1 --hosts=2 --host_index=0", "give HOST:PORT"),
        ("--coordinator=127.0.0.1:1 --hosts=2 --host_index=2", "below --hosts=2"),
    ],
)
def test_a_mistaken_launch_is_named(flags, expected, tmp_path, capsys):
    assert train(tmp_path, tmp_path, *flags.split()) == 2
    assert expected in capsys.readouterr().err


@pytest.mark.parametrize("hosts", [2, 3, 7])
def test_each_host_reads_only_its_share_of_the_same_batch(hosts):
    read = []

    class Pairs:
        def __len__(self):
            return 20

        def run_from(self, item, most):
            read.append(item)
            frame = np.random.default_rng(item).integers(0, 256, (48, 48, 3), np.uint8)
            return [Pair(frame, np.zeros((0, 2)), np.zeros((0, 2)), np.ones((1, 2)), None)]

    def batch(**place):
        read.clear()
        runs = pipeline.examples(Pairs(), seed=0, augmentation=Augmentation((32, 32)), sigma_px=3)
        made = pipeline.batches(runs, range(3, 4), batch_size=5, devices=2, **place)[0]
        assert len(read) == max(1, made.real.sum())  # With no share, one gives the shape.
        return made

    def frames(batches):
        return sorted(frame.tobytes() for made in batches for frame in made.frame[made.real > 0])

    shares = [batch(host=host, hosts=hosts) for host in range(hosts)]
    assert frames(shares) == frames([batch()])
    assert len({share.frame.shape for share in shares}) == 1


@pytest.mark.parametrize("hosts", [2, 3, 9])
def test_the_hosts_shares_hold_each_frame_once_and_in_order(hosts):
    labelled = {"a": [0, 5, 6], "b": [2], "c": [0, 1, 2]}
    clips = [
        Clip(name, None, dict.fromkeys(indices, np.zeros((0, 2))))
        for name, indices in labelled.items()
    ]
    shares = [share_of(clips, host, hosts) for host in range(hosts)]
    found = [(clip.name, index) for share in shares for clip in share for index in clip.heads_xy]
    assert found == [(name, index) for name, indices in labelled.items() for index in indices]
    assert shares[0]
