"""Scoring a model on labelled clips.

Frames come from the source files, not from prepared records, so a score is that of `lstn count`.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
from tqdm import tqdm

from lstn_jax.annotations.clip import Clip
from lstn_jax.data.frames import LabelledFrame, labelled_frames
from lstn_jax.data.splits import frame_count
from lstn_jax.inference.predictor import CALLS_AT_ONCE, Predictor
from lstn_jax.models.saved import Model
from lstn_jax.ops.metrics import count_errors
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

    def scores(self) -> dict[str, float]:
        return {
            **count_errors(self.estimated, self.true),
            "mean_count": float(self.true.mean()),
            "count_range": float(np.ptp(self.true)),
            "estimate_range": float(np.ptp(self.estimated)),
        }

    def scores_by_clip(self) -> dict[str, dict[str, float]]:
        starts = np.flatnonzero(self.clips[1:] != self.clips[:-1]) + 1
        return {
            str(self.clips[rows[0]]): count_errors(self.estimated[rows], self.true[rows])
            for rows in np.split(np.arange(len(self.clips)), starts)
        }

    def scores_of_constant(self, count: float) -> dict[str, float]:
        return count_errors(np.full(len(self.true), count), self.true)


def evaluate(model: Model, clips: Sequence[Clip], description: str | None = None) -> Evaluation:
    """Counts each labelled frame once, inside its clip's region. A description shows progress."""
    total = frame_count(clips)
    sampled = {(2 * sample + 1) * total // (2 * SAMPLES) for sample in range(SAMPLES)}
    results = _densities(Predictor(model), labelled_frames(clips, model.working_hw))
    progress = tqdm(
        results, description, total, unit="frame", mininterval=1, disable=not description
    )
    rows, samples = [], []
    for position, (frame, density) in enumerate(progress):
        density = density * counted_cells(frame.clip.roi, density.shape)
        rows.append((frame.clip.name, len(frame.heads_xy), density.sum(dtype=np.float64)))
        if position in sampled:
            samples.append(Sample(position, frame, density))
    names, true, estimated = map(np.array, zip(*rows, strict=True))
    return Evaluation(names, true, estimated, samples)


def _densities(
    predict: Predictor, frames: Iterable[LabelledFrame]
) -> Iterator[tuple[LabelledFrame, np.ndarray]]:
    size = 1 if jax.default_backend() == "cpu" else ACCELERATOR_BATCH

    def batches() -> Iterator[list[LabelledFrame]]:
        for _, alike in itertools.groupby(frames, lambda frame: frame.pixels.shape):
            while batch := list(itertools.islice(alike, size)):
                yield batch

    def estimate(batch: list[LabelledFrame]) -> Iterator[tuple[LabelledFrame, np.ndarray]]:
        padded = batch + batch[-1:] * (size - len(batch))
        densities = predict(np.stack([frame.pixels for frame in padded]))
        return zip(batch, densities[: len(batch)], strict=True)

    return itertools.chain.from_iterable(map_ahead(estimate, batches(), most_threads=CALLS_AT_ONCE))
