"""Scoring on every host at once, each frame on exactly one."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from lstn_jax import evaluation
from lstn_jax.annotations.clip import Clip
from lstn_jax.data.splits import frame_count
from lstn_jax.models.saved import Model
from lstn_jax.training import cluster


def score(
    model: Model, clips: Sequence[Clip], description: str | None = None
) -> evaluation.Evaluation | None:
    """The whole evaluation on the leader, with samples from its own share; None on the others."""
    if jax.process_count() == 1:
        return evaluation.evaluate(model, clips, description)
    # Sharing would cut a temporal model's windows, so the leader scores it alone.
    hosts = jax.process_count() if model.module.window == 1 else 1
    share = share_of(clips, jax.process_index(), hosts)
    own = evaluation.evaluate(model, share, description) if share else None
    fields = vars(own) if own else {}
    arrays = {name: a.tolist() for name, a in fields.items() if isinstance(a, np.ndarray)}
    parts = [part for part in cluster.from_each(arrays) if part]
    if not (own and cluster.is_leader()):
        return None
    whole: dict[str, Any] = {
        name: np.concatenate([part[name] for part in parts]) for name in arrays
    }
    return dataclasses.replace(own, **whole)


def share_of(clips: Sequence[Clip], host: int, hosts: int) -> list[Clip]:
    """Consecutive frames, so that a video is decoded in order. Host 0 always has some."""
    start, stop = (-(-frame_count(clips) * edge // hosts) for edge in (host, host + 1))
    share, seen = [], 0
    for clip in clips:
        if kept := list(clip.heads_xy.items())[max(0, start - seen) : max(0, stop - seen)]:
            share.append(dataclasses.replace(clip, heads_xy=dict(kept)))
        seen += len(clip.heads_xy)
    return share
