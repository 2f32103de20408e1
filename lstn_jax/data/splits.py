"""Validation frames, cut from the training frames by time."""

import dataclasses
import math
from collections.abc import Sequence

from lstn_jax.annotations.clip import Clip
from lstn_jax.errors import InputError


def hold_out(clips: Sequence[Clip], share: float) -> tuple[list[Clip], list[Clip]]:
    """Training and validation clips: whole ones if there are enough, else the end of each."""
    every = max(2, round(1 / share))
    if len(clips) >= every:
        kept = [clip for number, clip in enumerate(clips, start=1) if number % every]
        return kept, list(clips[every - 1 :: every])
    training, validation = [], []
    for clip in clips:
        labels = list(clip.heads_xy.items())
        cut = max(1, math.floor(round(len(labels) * (1 - share), 6)))
        training.append(dataclasses.replace(clip, heads_xy=dict(labels[:cut])))
        if labels[cut:]:
            validation.append(dataclasses.replace(clip, heads_xy=dict(labels[cut:])))
    if validation:
        return training, validation
    if len(clips) < 2:
        raise InputError("One labelled frame is too few to train and validate on. Label more.")
    return training[:-1], training[-1:]  # A few stills.


def frame_count(clips: Sequence[Clip]) -> int:
    return sum(len(clip.heads_xy) for clip in clips)


def thin_out(clips: Sequence[Clip], most_frames: int) -> list[Clip]:
    """The clips with every n-th labelled frame, so that at most this many remain."""
    every = math.ceil(frame_count(clips) / most_frames)
    thinned, seen = [], 0
    for clip in clips:
        if kept := list(clip.heads_xy.items())[-seen % every :: every]:
            thinned.append(dataclasses.replace(clip, heads_xy=dict(kept)))
        seen += len(clip.heads_xy)
    return thinned
