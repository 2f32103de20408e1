"""Time and memory to prepare a generated folder of FDST's layout and full size.

python -m benchmarks.prepare_fdst DIR    # generates DIR, about 3 GB, unless it exists
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import LSTN, run_command
from lstn_jax.parallel import usable_cores

if __name__ == "__main__":
    data = Path(sys.argv[1])
    if not data.exists():
        run_command([*LSTN, "generate", data, "--fdst=100"])
    with tempfile.TemporaryDirectory(dir=data.parent) as cache:
        command = [*LSTN, "prepare", "--config=configs/fdst.py", f"--data={data}"]
        usage = run_command(command, env={**os.environ, "LSTN_CACHE": cache})
        written = sum(path.stat().st_size for path in Path(cache).rglob("*"))
    print(f"{len(list(data.rglob('*.jpg')))} frames in {usage.seconds:.0f} s")
    print(f"{usage.busy_cores:.2f} of {usable_cores()} cores busy")
    print(f"{usage.peak_mib:.0f} MiB of memory at most, {written / 1e9:.1f} GB of records")
