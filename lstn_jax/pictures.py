"""Pictures of a dataset and of a model's results on it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lstn_jax.data.frames import LabelledFrame
from lstn_jax.files import written_whole
from lstn_jax.ops.density import density_map
from lstn_jax.ops.region import counted_cells

if TYPE_CHECKING:  # `inspect` need not wait for JAX.
    from lstn_jax.evaluation import Evaluation

SHEET_COLUMNS = 3


def draw_summary(evaluation: "Evaluation", split: str, path: Path) -> None:
    """The paper's Figure 2 (frame, target and estimate), above the count over time."""
    rows = len(evaluation.samples)
    figure = Figure(figsize=(11, 2.7 * (rows + 1)), layout="constrained")
    grid = figure.add_gridspec(rows + 1, 3)
    for row, (_, frame, density) in enumerate(evaluation.samples):
        _draw_frame(figure.add_subplot(grid[row, 0]), frame)
        target = density_map(
            frame.heads_xy, counted_cells(frame.clip.roi, density.shape), sigma_px=4
        )
        for column, (title, shown) in enumerate((("Target", target), ("Estimate", density)), 1):
            axes = figure.add_subplot(grid[row, column], title=f"{title}: {shown.sum():.1f}")
            axes.imshow(shown, cmap="inferno", vmin=0, vmax=max(0.1, target.max()))
            axes.set_axis_off()

    scores = evaluation.scores()
    axes = figure.add_subplot(grid[rows, :], xlabel=f"{split} frame", ylabel="people")
    axes.set_title(f"MAE {scores['mae']:.2f}, RMSE {scores['rmse']:.2f}")
    axes.plot(evaluation.true, color="black", linewidth=1, label="labelled")
    axes.plot(evaluation.estimated, color="tab:orange", linewidth=1, label="estimated")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    _save(figure, path)


def draw_contact_sheet(frames: Sequence[LabelledFrame], path: Path) -> None:
    rows = -(-len(frames) // SHEET_COLUMNS)
    figure = Figure(figsize=(5 * SHEET_COLUMNS, 4 * rows), layout="constrained")
    for number, frame in enumerate(frames, start=1):
        _draw_frame(figure.add_subplot(rows, SHEET_COLUMNS, number), frame)
    _save(figure, path)


def _draw_frame(axes: Axes, frame: LabelledFrame) -> None:
    height, width = frame.pixels.shape[:2]
    extent = (0, width, height, 0)
    axes.imshow(frame.pixels, extent=extent)
    if frame.clip.roi is not None:
        shade = np.where(frame.clip.roi[..., None], 0, [0, 0, 0, 0.6])
        axes.imshow(shade, extent=extent)
    x, y = frame.heads_xy.T
    axes.scatter(x, y, s=10, color="red", edgecolors="white", linewidths=0.4)
    title = f"{frame.clip.name}, frame {frame.index}: {len(frame.heads_xy)} people"
    axes.set_title(title, fontsize=9, parse_math=False)
    axes.set_axis_off()


def _save(figure: Figure, path: Path) -> None:
    with written_whole(path) as draft:
        figure.savefig(draft, format="png", dpi=90)
