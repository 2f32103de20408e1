"""The network, compiled. Scoring and counting both go through it."""

import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

import jax
import numpy as np

from lstn_jax.errors import InputError
from lstn_jax.models.lstn import Lstn, Variables
from lstn_jax.models.saved import Model
from lstn_jax.ops.bars import centred, without_bars
from lstn_jax.ops.blocks import rebin
from lstn_jax.ops.detail import finer_share, finer_size
from lstn_jax.ops.preprocessing import map_size, to_working

# XLA leaves cores idle within one frame. A second frame fills them, for twice the memory.
CALLS_AT_ONCE = 2

Item = TypeVar("Item")


class Look(Protocol):
    """One frame at the working size; and in more detail, if the model may want a finer look."""

    @property
    def pixels(self) -> np.ndarray | None: ...

    @property
    def detail(self) -> np.ndarray | None: ...


@functools.partial(jax.jit, static_argnums=0)
def _densities(module: Lstn, variables: Variables, frames: jax.Array) -> jax.Array:
    # Float32 on an accelerator too, so that a count does not depend on where it is made.
    with jax.default_matmul_precision("float32"):
        return module.apply(variables, frames)  # type: ignore[return-value]


class Predictor:
    """Holds no state but the weights, so threads can share it."""

    def __init__(self, model: Model) -> None:
        self.model, self.window = model, model.module.window
        self._variables = jax.device_put(model.variables)

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """Uint8 RGB at the working size [B, H, W, 3] -> float32 [B, H / 8, W / 8], with no ROI."""
        return np.asarray(_densities(self.model.module, self._variables, frames))

    def estimate(self, looks: Sequence[Look], batch: int = 1) -> list[np.ndarray]:
        """A map for each, with no ROI. They are padded to a temporal model's window, or `batch`."""
        frames = [np.asarray(look.pixels) for look in looks]
        if not self.model.finer_for_crowds:
            return list(self(self._padded(frames, batch))[: len(frames)])
        details = [np.asarray(look.detail) for look in looks]
        pictures = list(map(without_bars, details))
        if all(part.shape == whole.shape for part, whole in zip(pictures, details, strict=True)):
            return self._in_two_looks(frames, details, batch)
        return list(map(self._between_bars, frames, details, pictures))

    def _padded(self, frames: list[np.ndarray], batch: int) -> np.ndarray:
        return np.stack(frames + frames[-1:] * (-len(frames) % max(batch, self.window)))

    def _in_two_looks(
        self, frames: list[np.ndarray], details: list[np.ndarray], batch: int
    ) -> list[np.ndarray]:
        padded = self._padded(frames, batch)
        maps = self(padded)
        return list(map(self._refined, details, maps, np.asarray(finer_share(padded, maps))))

    def _refined(self, detail: np.ndarray, density: np.ndarray, share: float) -> np.ndarray:
        if share == 0:
            return density
        finer = self(to_working(detail, finer_size(self.model.working_hw))[None])[0]
        return density + share * (rebin(finer, density.shape) - density)

    def _between_bars(
        self, frame: np.ndarray, detail: np.ndarray, picture: np.ndarray
    ) -> np.ndarray:
        (density,) = self._in_two_looks([to_working(picture, self.model.working_hw)], [picture], 1)
        return centred(density, picture.shape[:2], detail.shape[:2], map_size(frame))


def windows(
    items: Iterable[Item], place: Callable[[Item], tuple[int, Hashable]], window: int
) -> Iterator[list[Item]]:
    """Runs of consecutive frames, cut where the index is a multiple of `window`.

    `place` gives a frame's index, and what all frames of a run must have in common.
    """
    run: list[Item] = []
    try:
        for item in items:
            index, kind = place(item)
            if run and place(run[-1]) != (index - 1, kind):
                yield run
                run = []
            run.append(item)
            if (index + 1) % window == 0:
                yield run
                run = []
    except InputError:  # The frames before the damage still count.
        if run:
            yield run
        raise
    if run:
        yield run
