"""Kills a small run at random moments, and checks that it ends as an unbroken one does.

python -m benchmarks.kill_and_resume [KILLS]
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import LSTN, run_command

SETTINGS = {
    "dataset.options.train_clips": 20,
    "dataset.options.test_clips": 2,
    "stage1.steps": 120,
    "stage1.crop_hw": "32,32",
    "stage1.frozen_norm_share": 0,
    "stage2.steps": 10,
}
# The real command, saving so often that kills land inside saves.
OFTEN = (
    "from lstn_jax import main, runtime; runtime.cache_compiled_code();"
    "from lstn_jax.training import loop; loop.SECONDS_BETWEEN_CHECKPOINTS = 0.3; main.run()"
)


def main(kills, scratch):
    os.environ["LSTN_CACHE"] = str(scratch / "cache")
    flags = ["--config=configs/synthetic.py", *(f"--config.{k}={v}" for k, v in SETTINGS.items())]
    unbroken, rng = scratch / "unbroken", random.Random(0)
    run_command([*LSTN, *flags, f"--workdir={unbroken}"], stderr=subprocess.DEVNULL)
    command = [sys.executable, "-c", OFTEN, *flags]
    warm = run_command([*command, f"--workdir={scratch / 'warm'}"], stderr=subprocess.DEVNULL)
    weights = Path("model/weights.safetensors")
    runs = 0
    while kills > 0:
        shutil.rmtree(scratch / "cache/prepared")
        runs += 1
        workdir = scratch / f"broken{runs}"
        while True:
            process = subprocess.Popen(
                [*command, f"--workdir={workdir}"],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            delay_s, started = rng.uniform(0.1, 0.8) * warm.seconds, time.monotonic()
            try:
                process.wait(delay_s if kills > 0 else None)
                break
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
                kills -= 1
            saved = sorted(path.name for path in workdir.glob("checkpoints/*"))
            print(f"Killed after {time.monotonic() - started:.1f} s, with checkpoints {saved}")
        if (
            process.returncode
            or (workdir / weights).read_bytes() != (unbroken / weights).read_bytes()
        ):
            sys.exit(f"Run {runs} ended with exit code {process.returncode} or other weights.")
        print(f"Run {runs} ended with the same weights.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(int(sys.argv[1]) if sys.argv[1:] else 20, Path(folder))
