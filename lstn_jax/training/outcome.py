"""How a run ends: which model it keeps, and the scores that it records."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from lstn_jax.annotations.clip import Clip
from lstn_jax.evaluation import Evaluation, evaluate
from lstn_jax.files import write_json
from lstn_jax.models.saved import Model, save_model
from lstn_jax.pictures import draw_summary
from lstn_jax.training.run_folder import RunFolder


def better_of(
    initial: Model, trained: Model, clips: Sequence[Clip]
) -> tuple[Model, dict[str, Any]]:
    """One of them, and the comparison on these held-out frames.

    Over a few frames, misses and false people can cancel in a total by luck. So training loses
    only if it finds people no better region by region either.
    """
    comparison: dict[str, Any] = {}
    for name, model in {"before": initial, "after": trained}.items():
        scored = evaluate(model, clips)
        comparison[name] = {**scored.scores(), "by_region": float(scored.game[:, -1].mean())}
    before, after = comparison["before"], comparison["after"]
    worse = after["mae"] > before["mae"] and after["by_region"] >= before["by_region"]
    comparison["kept"] = "before" if worse else "after"
    return dataclasses.replace(initial, roi=trained.roi) if worse else trained, comparison


def save_better(
    initial: Model | None, trained: Model, validation: list[Clip], run: RunFolder
) -> None:
    assert initial
    model, comparison = better_of(initial, trained, validation)
    write_json(run.path / "metrics.json", {**run.read("metrics.json"), "comparison": comparison})
    save_model(model, run.path / "model")


def record(
    run: RunFolder, split: str, scored: Evaluation | None, training: list[Clip]
) -> dict[str, Any]:
    assert scored  # The leader's always is.
    draw_summary(scored, split, run.path / "summary.png")
    metrics = {**run.read("metrics.json"), split: scored.scores()}
    metrics[f"{split}_details"] = scored.details()
    if split == "test":
        metrics["test_clips"] = scored.scores_by_clip()
    metrics["constant_guess"] = scored.scores_of_constant(_mean_count(training))
    write_json(run.path / "metrics.json", metrics)
    return metrics


def _mean_count(clips: list[Clip]) -> float:
    return float(np.mean([len(heads) for clip in clips for heads in clip.heads_xy.values()]))
