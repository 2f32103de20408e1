"""Puts a run of configs/shipped.py into the package: python -m lstn_jax.models.ship RUN NAME"""

import dataclasses
import shutil
import sys

from lstn_jax.models.saved import SHIPPED, read_model, save_model
from lstn_jax.ops.preprocessing import USUAL_HW


def ship(run: str, name: str) -> None:
    model = dataclasses.replace(read_model(run), working_hw=USUAL_HW, finer_for_crowds=True)
    model.variables["params"]["regressor"].pop("encoder", None)  # Its publisher supplies it.
    shutil.rmtree(SHIPPED / name, ignore_errors=True)
    save_model(model, SHIPPED / name)


if __name__ == "__main__":
    ship(*sys.argv[1:])
