"""A tiny job, and ways to run it and to make it go wrong."""

import jax
from flax import linen as nn

from lstn_jax import load_model
from lstn_jax.main import main
from lstn_jax.models.layers import INFERENCE, ConvNorm, Density, space_to_depth, standardise
from lstn_jax.training import loop

SETTINGS = {
    "dataset.working_hw": "(72,128)",
    "stage1.crop_hw": "(32,32)",
    "stage1.batch_size": 5,
    "stage1.steps": 6,
    "stage1.frozen_norm_share": 0,
    "stage2.batch_size": 5,
    "stage2.steps": 2,
}
TINY = "--config.model.regressor=tiny"


class Tiny(nn.Module):
    """A regressor that compiles at once, for tests of what lies around the step."""

    @nn.compact
    def __call__(self, frames, mode=INFERENCE):
        cells = space_to_depth(standardise(frames, mode.dtype), 8)
        return 20 * Density(name="density")(nn.tanh(ConvNorm(32, 1, name="only")(cells, mode)))


def command(data, workdir, *flags, preset="fast", **changes):
    overrides = [f"--config.{name}={value}" for name, value in {**SETTINGS, **changes}.items()]
    config = f"--config=configs/fdst.py:{preset}"
    return [config, f"--data={data}", f"--workdir={workdir}", *overrides, *flags]


def train(*args, **changes):
    return main(command(*args, **changes))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def saved_steps(run):
    return sorted(int(path.name) for path in run.glob("checkpoints/*") if path.name.isdigit())


def largest_difference(run, other):
    """Between their models' weights. One step moves a weight by up to 3e-3."""
    pairs = zip(*(jax.tree.leaves(load_model(path)[1]) for path in (run, other)), strict=True)
    return max(abs(a - b).max() for a, b in pairs)


def after_step(monkeypatch, number, change):
    """Has `change(state, losses)` replace the result of the n-th step from now."""
    make_step, calls = loop.parallel_step, iter(range(1, 100))

    def make_changed(**settings):
        step = make_step(**settings)
        return lambda *args: change(*step(*args)) if next(calls) == number else step(*args)

    monkeypatch.setattr(loop, "parallel_step", make_changed)
