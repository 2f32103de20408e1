"""The commands in a process of their own, whose every use of a Python socket is refused."""

import json
import os
import subprocess
import sys
from pathlib import Path

from lstn_jax.models.lstn import Lstn, initial_variables
from lstn_jax.models.saved import Model, save_model
from tests.training.runs import TINY, command

# Before any import, so that a library that calls home as it loads is caught too.
GUARDED = """
import json, socket, sys

WATCHED = "connect sendto sendmsg getaddrinfo gethostbyname gethostbyaddr getnameinfo".split()
attempts = []

def refuse(event, args):
    if event.startswith("socket.") and event.removeprefix("socket.") in WATCHED:
        attempts.append(f"{event} {args}")
        raise PermissionError(event)

sys.addaudithook(refuse)

from lstn_jax import main, runtime
runtime.configure()
from lstn_jax.models.lstn import REGRESSORS
from tests.training.runs import Tiny

REGRESSORS["tiny"] = Tiny
for argv in json.loads(sys.argv[1]):
    assert main.main(argv) == 0, argv
    assert not attempts, (argv, attempts)

with socket.create_server(("127.0.0.1", 0)) as own, socket.socket() as client:
    try:
        client.connect(own.getsockname())
    except PermissionError:
        print("The guard works.")
"""
UNTRAINED = [
    "--config.dataset.working_hw=(72,128)",
    "--config.stage1.steps=0",
    "--config.stage2.steps=0",
]


def test_no_command_contacts_any_host(data, tmp_path):
    module = Lstn("light", (1, 2))
    save_model(Model(module, initial_variables(module, 0), (72, 128)), tmp_path / "light")
    dataset = ["--config=configs/fdst.py:fast", f"--data={data}"]
    run = tmp_path / "grid/fdst/fast/seed0"
    video, model = str(data / "test_data/4"), f"--model={run}"
    commands = [
        command(data, run, TINY, **{"stage2.steps": 0}),
        ["generate", "crowd.mp4", "--frames=2", "--height=96"],
        ["prepare", *dataset],
        ["inspect", *dataset],
        ["evaluate", *dataset, model],
        ["count", "crowd.mp4", model, "--csv=counts.csv", "--start=2027-01-01T09:00:00+00:00"],
        ["count", video, model, "--overlay=overlay.mp4", "--plot=plot.png"],
        ["report", "counts.csv", "--out=report.html"],
        ["suggest", video, model, "--frames=1", "--out=suggested"],
        ["adapt", "crowd.mp4", "--workdir=adapted", f"--teacher={run}", TINY, *UNTRAINED],
        ["tables", "--workdir=grid", "--no_train"],
        ["export", "--model=./light", "--size=128x72", "--out=model.onnx"],
    ]
    env = {name: value for name, value in os.environ.items() if name != "HF_HUB_OFFLINE"}
    env.update(LSTN_CACHE=str(tmp_path / "cache"), PYTHONPATH=str(Path(__file__).parents[2]))
    # A scheduler's variables must not start a search for other hosts.
    env.update(SLURM_JOB_ID="1", SLURM_STEP_NODELIST="127.0.0.1", SLURM_NTASKS="2")
    env.update(SLURM_PROCID="0", SLURM_LOCALID="0")
    done = subprocess.run(
        [sys.executable, "-c", GUARDED, json.dumps(commands)],
        cwd=tmp_path,
        env=env,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert "The guard works." in done.stdout, done.stderr
