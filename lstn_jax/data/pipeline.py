"""TFDS records -> batches, through Grain."""

import copy
import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import grain
import numpy as np
import tensorflow_datasets as tfds

from lstn_jax.annotations.clip import Clip
from lstn_jax.data.augment import Augmentation, Example, Pair, chance, make_example
from lstn_jax.data.builder import FramePairs
from lstn_jax.data.pasting import paste
from lstn_jax.parallel import map_ahead
from lstn_jax.video.images import read_image

DECODED_BYTES = 3 * 2**29  # A small dataset is decoded once.


class _Labels(NamedTuple):
    """What the records lack of a clip. Unlike a clip, it can go to another process."""

    indices: set[int]
    roi: np.ndarray | None


class TrainingPairs:
    """The records of `clips`, which are the builder's training clips less the validation frames."""

    def __init__(self, builder: FramePairs, clips: Sequence[Clip], *, use_similarity: bool) -> None:
        undecoded = {name: tfds.decode.SkipDecoding() for name in ("frame", "next_frame")}
        self._records = builder.as_data_source("train", decoders=undecoded)
        self._use_similarity = use_similarity
        self.fingerprint = builder.fingerprint
        kept = {clip.name: _Labels(set(clip.heads_xy), clip.roi) for clip in clips}
        frames = [(clip.name, index) for clip in builder.clips["train"] for index in clip.heads_xy]
        self._positions = [
            (position, kept[name], index)
            for position, (name, index) in enumerate(frames)
            if name in kept and index in kept[name].indices
        ]
        fit_in_memory = DECODED_BYTES // (3 * math.prod(builder.working_hw))
        # All at once: frames kept one by one between steps would fragment the heap.
        decoded = range(len(self) if len(self) <= fit_in_memory else 0)
        self._decoded = list(map_ahead(self._read, decoded))

    def __getstate__(self) -> dict[str, Any]:
        """A worker process decodes for itself: a copy in each would take too much memory."""
        return {**vars(self), "_decoded": []}

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, item: int) -> Pair:
        return self._decoded[item] if self._decoded else self._read(item)

    def run_from(self, item: int, most: int) -> list[Pair]:
        """This frame and those that follow it in its clip, with no gap."""
        _, clip, index = self._positions[item]
        length = next((n for n in range(most) if index + n not in clip.indices), most)
        run = [self[item + offset] for offset in range(length)]
        return list(itertools.takewhile(lambda pair: pair.frame.shape == run[0].frame.shape, run))

    def _read(self, item: int) -> Pair:
        position, clip, _ = self._positions[item]
        record = self._records[position]
        weights = (
            record["similarity"] if self._use_similarity else np.ones_like(record["similarity"])
        )
        # The last training frame's successor may be a validation frame.
        has_next = bool(record["has_next"]) and int(record["index"]) + 1 in clip.indices
        frame = read_image(record["frame"])
        return Pair(
            frame, record["heads_xy"], record["next_heads_xy"], weights * has_next, clip.roi
        )


def examples(
    pairs: TrainingPairs,
    *,
    seed: int,
    augmentation: Augmentation,
    sigma_px: float,
    window: int = 1,
    hints: np.ndarray | None = None,
) -> grain.MapDataset:
    """Without end. Each item is a list: `window` consecutive frames, all cut and styled alike."""

    def make_run(item: int, rng: np.random.Generator) -> list[Example]:
        following = pairs.run_from(item, window)
        if hints is not None:
            following = [pair._replace(hints=hints[n]) for n, pair in enumerate(following, item)]
        elif window == 1 and chance(rng, augmentation.pasted_share):
            following = [paste(following[0], pairs[int(rng.integers(len(pairs)))], rng)]
        run = [
            make_example(pair, copy.deepcopy(rng), augmentation=augmentation, sigma_px=sigma_px)
            for pair in following
        ]
        return run + [run[-1]._replace(real=np.zeros((), np.float32))] * (window - len(run))

    return grain.MapDataset.range(len(pairs)).seed(seed).shuffle().repeat().random_map(make_run)


def batches(
    runs: grain.MapDataset,
    steps: range,
    *,
    batch_size: int,
    devices: int,
    host: int = 0,
    hosts: int = 1,
) -> grain.MapDataset:
    """Each depends only on its step, so a resumed run needs no state from here.

    `batch_size` is the total of all hosts. This one makes only its share, for its own `devices`.
    """
    places = devices * math.ceil(batch_size / hosts / devices)

    def share(step: int) -> Example:
        batch = runs[step * batch_size : (step + 1) * batch_size]
        own = [batch[item] for item in range(host, batch_size, hosts)]
        if missing := places - len(own):
            own += [list(map(_blank, own[0] if own else batch[0]))] * missing
        return stack(list(itertools.chain(*own)), devices)

    return grain.MapDataset.range(steps.start, steps.stop).map(share)


def _blank(like: Example) -> Example:
    """Its `real` is 0."""
    return Example._make(map(np.zeros_like, like))


def stack(examples: Sequence[Example], devices: int) -> Example:
    """To [devices, examples on each, ...]."""
    return Example._make(
        np.stack(parts).reshape(devices, -1, *parts[0].shape)
        for parts in zip(*examples, strict=True)
    )
