"""Kills a small run in each of its phases, and checks that it ends as an unbroken one does.

python -m benchmarks.kill_and_resume [KILLS]
"""

import collections
import contextlib
import itertools
import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path

from tqdm import tqdm

from lstn_jax import runtime

SETTINGS = {
    "dataset.options.train_clips": 4,
    "dataset.options.test_clips": 1,
    "dataset.working_hw": "48,64",
    "stage1.steps": 60,
    "stage1.crop_hw": "32,32",
    "stage1.frozen_norm_share": 0,
    "stage2.steps": 20,
}
CHANGE = "the change of stage"
# In a run's order, so that one run takes them all.
AIMS = [
    *["preparation"] * 4,
    *["stage1, in a save", "stage1"] * 3,
    *[CHANGE, f"{CHANGE}, in a save"] * 2,
    *["stage2, in a save", "stage2"] * 2,
    "saving the model",
    "scoring",
]


def train(workdir, pipe):
    """The real command, which sends each phase's name as it begins, and saves often."""
    from lstn_jax import main
    from lstn_jax.data.builder import FramePairs
    from lstn_jax.training import experiment, loop, outcome
    from lstn_jax.training.checkpoints import Checkpoints

    runtime.log_to_standard_error()
    tqdm.set_lock(threading.RLock())  # Its own is a named semaphore, which a kill would leak.
    now = "starting"

    def enter(phase):
        nonlocal now
        if phase != now:
            pipe.send((now := phase, time.monotonic()))

    def announce(owner, name, phase, then=None):
        function = getattr(owner, name)

        def announced(*args, **kwargs):
            before = now
            enter(phase.format(now))
            result = function(*args, **kwargs)
            enter(then or before)
            return result

        setattr(owner, name, announced)

    def steps(trainer, stage, start, real=loop.Trainer.steps):
        if start.step == SETTINGS["stage1.steps"]:
            enter(CHANGE)
        for done, state in real(trainer, stage, start):
            enter(CHANGE if done == SETTINGS["stage1.steps"] else stage.name)
            yield done, state

    announce(FramePairs, "_download_and_prepare", "preparation")
    announce(Checkpoints, "save", "{}, in a save")
    announce(loop, "_starting_state", "{}", then="compiling")
    announce(experiment, "save_model", "saving the model", then="scoring")
    announce(outcome, "draw_summary", "drawing the summary")
    loop.Trainer.steps = steps
    loop.SECONDS_BETWEEN_CHECKPOINTS = 0.05
    loop.STEPS_BETWEEN_VALIDATIONS = 30  # Or its compilation would count toward the change's time.
    flags = ["--config=configs/synthetic.py", *(f"--config.{k}={v}" for k, v in SETTINGS.items())]
    with workdir.with_suffix(".txt").open("w") as output:
        sys.stdout = sys.stderr = output
        sys.exit(main.main([*flags, f"--workdir={workdir}"]))


def attempt(workdir, aim=None, delay_s=0.0):
    """Returns the phases with their starting times, and whether the last one ended in a kill."""
    context = multiprocessing.get_context("forkserver")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=train, args=[workdir, theirs])
    process.start()
    theirs.close()
    phases = []
    with contextlib.suppress(EOFError):
        while True:
            phases.append(ours.recv())
            if phases[-1][0] == aim:
                time.sleep(delay_s)
                process.kill()  # SIGKILL
    process.join()
    if process.exitcode not in (0, -9):
        sys.exit(f"Exit code {process.exitcode}:\n{workdir.with_suffix('.txt').read_text()}")
    return phases, process.exitcode != 0


def main(kills, scratch):
    os.environ.update(LSTN_CACHE=str(scratch / "cache"), OPENBLAS_NUM_THREADS="1")
    runtime.cache_compiled_code()
    # Each attempt is a new process, but need not import the libraries again.
    multiprocessing.set_forkserver_preload(["lstn_jax.training.experiment"])
    phases, _ = attempt(scratch / "unbroken")
    seconds = collections.defaultdict(list)
    for (phase, start), (_, end) in itertools.pairwise(phases):
        seconds[phase].append(end - start)

    aims = collections.deque(AIMS[kill * len(AIMS) // kills] for kill in range(kills))
    rng, fell = random.Random(0), collections.Counter()
    for run in itertools.count(1):
        shutil.rmtree(scratch / "cache/prepared")
        workdir = scratch / f"broken{run}"
        while aims:
            delay_s = rng.uniform(0, 0.8) * min(seconds[aims[0]], default=0)
            phases, killed = attempt(workdir, aims[0], delay_s)
            if not killed:  # It was past that phase, so a new run takes the kills that are left.
                break
            fell[phases[-1][0]] += 1
            saved = sorted(path.name for path in workdir.glob("checkpoints/*"))
            print(f"Aimed at {aims.popleft()}; fell in {phases[-1][0]}; checkpoints {saved}")
        attempt(workdir)
        for name in ("model/weights.safetensors", "metrics.json"):
            if (workdir / name).read_bytes() != (scratch / "unbroken" / name).read_bytes():
                sys.exit(f"Run {run} ended with another {name}.")
        print(f"Run {run} ended with the same weights and scores.")
        if not aims:
            break
        if run > kills:
            sys.exit(f"No run reaches {aims[0]}.")
    for phase, number in fell.items():
        print(f"{number:3} in {phase}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if sys.argv[1:] else 20, Path(folder))
