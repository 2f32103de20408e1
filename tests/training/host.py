"""`lstn`, telling what it scores and signalling itself on request.

python -m tests.training.host SIGNAL AFTER_STEPS ARGS...
"""

import os
import sys

import pytest

from lstn_jax import evaluation, main
from lstn_jax.models.lstn import REGRESSORS
from tests.training.runs import Tiny, after_step


def telling(model, clips, description=None, evaluate=evaluation.evaluate):
    for clip in clips:
        for index in clip.heads_xy:
            print(f"scored {clip.name} {index}", flush=True)
    return evaluate(model, clips, description)


if __name__ == "__main__":
    number, steps = int(sys.argv.pop(1)), int(sys.argv.pop(1))
    after_step(pytest.MonkeyPatch(), steps, lambda *result: os.kill(os.getpid(), number) or result)
    evaluation.evaluate = telling
    REGRESSORS["tiny"] = Tiny
    main.run()
