"""Scores as a table, beside the paper's."""

from typing import Any

from lstn_jax.tables.published import PUBLISHED

# By the model that was kept.
WORSE = {
    "before": "Training made it worse, so the model that it started from is kept. "
    "Check the labels with `lstn inspect`, or label more frames.",
    "after": "Its totals are worse than before on these frames, but it finds people better region "
    "by region, so the trained model is kept. Label more frames to be sure.",
}


def print_scores(metrics: dict[str, Any], dataset: str) -> None:
    split = next(name for name in ("test", "validation", "train") if name in metrics)
    rows = {
        f"validation after {stage}": scores
        for stage, scores in metrics.get("validation_by_stage", {}).items()
    }
    if comparison := metrics.get("comparison"):
        rows = {f"validation {when} training": comparison[when] for when in ("before", "after")}
    rows[split] = metrics[split]
    details = metrics.get(f"{split}_details", {})  # A run of an earlier release has none.
    for group in details.get("by_crowd_size", []):
        rows["  with {fewest} to {most} people".format(**group)] = group
    if "constant_guess" in metrics:
        rows[f"{split}, always the training mean"] = metrics["constant_guess"]
    print(f"{dataset:<38}{'MAE':>7}{'RMSE':>7}{'bias':>7}{'frames':>8}")
    for name, row in rows.items():
        print(f"{name:<38}{row['mae']:7.2f}{row['rmse']:7.2f}{row['bias']:+7.2f}{row['frames']:8}")
    if dataset in PUBLISHED:
        mae, rmse = PUBLISHED[dataset]["paper"]
        print(f"{'test, as the paper reports it':<38}{mae:7.2f}{rmse:7.2f}")
    if details:
        _print_details(details)
    if comparison and comparison["after"]["mae"] > comparison["before"]["mae"]:
        print(WORSE[comparison["kept"]])
    if schedule := metrics.get("schedule"):
        print("Schedule: {name}, {stage1_steps} + {stage2_steps} steps.".format(**schedule))


def _print_details(details: dict[str, Any]) -> None:
    if interval := details["mae_interval"]:
        print(
            "MAE, 95% interval: {low:.2f} to {high:.2f}, from {blocks} blocks.".format(**interval)
        )
    levels = ", ".join(f"{error:.2f}" for error in details["game"])
    print(f"GAME, levels 0 to {len(details['game']) - 1}: {levels}.")
    if change := details["change"]:
        print(
            "Error in the change of count: {mae:.2f} over {pairs} pairs of frames; "
            "a constant count has {mae_of_no_change:.2f}.".format(**change)
        )
