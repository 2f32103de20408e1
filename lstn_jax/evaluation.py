"""Scoring a model on labelled clips.

Frames come from the source files, not from prepared records, so a score is that of `lstn count`.
"""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from tqdm import tqdm

from lstn_jax.annotations.clip import Clip
from lstn_jax.data.frames import LabelledFrame, labelled_frames
from lstn_jax.data.splits import frame_count
from lstn_jax.inference.predictor import CALLS_AT_ONCE, Predictor, windows
from lstn_jax.models.saved import Model
from lstn_jax.ops.metrics import (
    change_errors,
    count_errors,
    errors_by_crowd_size,
    mean_interval,
    region_errors,
)
from lstn_jax.ops.region import counted_cells
from lstn_jax.parallel import map_ahead

SAMPLES = 3
ACCELERATOR_BATCH = 8


class Sample(NamedTuple):
    position: int
    frame: LabelledFrame
    density: np.ndarray


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each array has one entry for each frame. A few samples are kept, to be drawn."""

    clips: np.ndarray
    true: np.ndarray
    estimated: np.ndarray
    samples: list[Sample]
    indices: np.ndarray  # Of the frames in their clips.
    game: np.ndarray  # [frames, levels]
    window: int  # The model's.

    def scores(self) -> dict[str, float]:
        return {
            **count_errors(self.estimated, self.true),
            "mean_count": float(self.true.mean()),
            "count_range": self._range(self.true),
            "estimate_range": self._range(self.estimated),
        }

    def scores_by_clip(self) -> dict[str, dict[str, float]]:
        return {
            str(self.clips[rows[0]]): count_errors(self.estimated[rows], self.true[rows])
            for rows in self._rows_by_clip()
        }

    def details(self) -> dict[str, Any]:
        """What the mean error hides: how sure it is, and where and when the errors lie."""
        errors = np.abs(self.estimated - self.true)
        adjacent = (self.clips[1:] == self.clips[:-1]) & (np.diff(self.indices) == 1)
        return {
            "mae_interval": mean_interval([errors[rows] for rows in self._rows_by_clip()]),
            "by_crowd_size": errors_by_crowd_size(self.estimated, self.true),
            "game": self.game.mean(axis=0).tolist(),
            "change": change_errors(self.estimated, self.true, adjacent),
        }

    def scores_of_constant(self, count: float) -> dict[str, float]:
        return count_errors(np.full(len(self.true), count), self.true)

    def _range(self, counts: np.ndarray) -> float:
        """At one place in a window: even a blind temporal model's count changes along it."""
        places = self.indices % self.window
        return max(float(np.ptp(counts[places == place])) for place in set(places))

    def _rows_by_clip(self) -> list[np.ndarray]:
        starts = np.flatnonzero(self.clips[1:] != self.clips[:-1]) + 1
        return np.split(np.arange(len(self.clips)), starts)


def evaluate(model: Model, clips: Sequence[Clip], description: str | None = None) -> Evaluation:
    """Counts each labelled frame once, inside its clip's region. A description shows progress."""
    total = frame_count(clips)
    sampled = {(2 * sample + 1) * total // (2 * SAMPLES) for sample in range(SAMPLES)}
    frames = labelled_frames(clips, model.working_hw, detail=model.finer_for_crowds)
    results = _densities(Predictor(model), frames)
    progress = tqdm(
        results, description, total, unit="frame", mininterval=1, disable=not description
    )
    rows, samples = [], []
    for position, (frame, density) in enumerate(progress):
        density = density * counted_cells(frame.clip.roi, density.shape)
        count = density.sum(dtype=np.float64)
        by_region = region_errors(density, frame.heads_xy / frame.pixels.shape[1::-1])
        rows.append((frame.clip.name, len(frame.heads_xy), count, frame.index, by_region))
        if position in sampled:
            samples.append(Sample(position, frame, density))
    names, true, estimated, indices, game = map(np.array, zip(*rows, strict=True))
    return Evaluation(names, true, estimated, samples, indices, game, model.module.window)


def _densities(
    predict: Predictor, frames: Iterable[LabelledFrame]
) -> Iterator[tuple[LabelledFrame, np.ndarray]]:
    temporal = predict.window > 1
    size = predict.window if temporal or jax.default_backend() == "cpu" else ACCELERATOR_BATCH

    def place(numbered: tuple[int, LabelledFrame]) -> tuple[int, Hashable]:
        position, frame = numbered
        shape = frame.pixels.shape
        return (frame.index, (frame.clip, shape)) if temporal else (position, shape)

    def estimate(
        run: list[tuple[int, LabelledFrame]],
    ) -> Iterator[tuple[LabelledFrame, np.ndarray]]:
        batch = [frame for _, frame in run]
        return zip(batch, predict.estimate(batch, size), strict=True)

    runs = windows(enumerate(frames), place, size)
    return itertools.chain.from_iterable(map_ahead(estimate, runs, most_threads=CALLS_AT_ONCE))
