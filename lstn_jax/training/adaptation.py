"""Fitting `fast` to a camera with no points: `large` teaches it, and typed totals correct both."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from lstn_jax.annotations.clip import Frames
from lstn_jax.annotations.own.totals import read_totals
from lstn_jax.data.registry import clips_for
from lstn_jax.errors import InputError
from lstn_jax.files import write_json
from lstn_jax.inference.counter import CrowdCounter
from lstn_jax.inference.predictor import Predictor
from lstn_jax.labelling.recordings import numbered_frames
from lstn_jax.labelling.teacher import ask_for_totals, write_labels
from lstn_jax.models.saved import Model, read_model, save_model
from lstn_jax.ops.detail import at_most_full_hd
from lstn_jax.ops.preprocessing import to_working
from lstn_jax.training.calibration import MOST_GAIN, calibrate
from lstn_jax.training.experiment import run_experiment
from lstn_jax.training.run_folder import RunFolder
from lstn_jax.video.sources import Source


@dataclass(frozen=True)
class Adaptation:
    """`run` holds `model_labelled`, `to_count`, the student's own run `training`, and `model`."""

    config: ConfigDict
    run: RunFolder
    teacher: str
    frames_to_label: int

    def fit(self, source: Source, totals_file: Path | None) -> dict[str, Any]:
        """Does what is left. New totals need no new training. Returns `metrics.json`."""
        frames, length = numbered_frames(source)
        totals = read_totals(totals_file, length) if totals_file else {}
        settings = {
            "preset": "adapt",
            "source_fingerprint": frames.fingerprint(),
            "teacher": self.teacher,
            "frames": self.frames_to_label,
        }
        labels, student = self.run.path / "model_labelled", self.run.path / "training"
        if self.run.read("config.json").get("preset") == "adapt" and not labels.exists():
            # Nothing came of that source, so it does not bind the folder.
            with self.run.claim({}):
                (self.run.path / "config.json").unlink()
        self.run.require_same(settings)
        teacher = None if labels.exists() else CrowdCounter.load(self.teacher)
        with self.run.claim(settings):
            if teacher:
                spaced = np.linspace(0, length - 1, min(length, self.frames_to_label)).round()
                write_labels(teacher, frames, spaced.astype(int).tolist(), labels, source.name)
            if not (to_count := self.run.path / "to_count").exists():
                ask_for_totals(self._counts(labels), frames, to_count)
            metrics: dict[str, Any] = {
                "against_teacher": run_experiment(self.config, labels, student)
            }
            model, folder = read_model(student), self.run.path / "model"
            if totals_file:
                model, metrics["totals"] = _correct(model, frames, totals, totals_file)
            elif folder.exists():  # It may hold the correction of earlier totals.
                return self.run.read("metrics.json")
            shutil.rmtree(folder, ignore_errors=True)
            write_json(self.run.path / "metrics.json", metrics)
            save_model(model, folder)
        return metrics

    def _counts(self, labels: Path) -> dict[int, int]:
        stills = clips_for(self.config.dataset, labels)["train"]
        return {int(Path(clip.name).stem): len(clip.heads_xy[0]) for clip in stills}


def _correct(
    model: Model, frames: Frames, totals: dict[int, int], path: Path
) -> tuple[Model, list[dict[str, float]]]:
    pictures = [
        at_most_full_hd(pixels, model.working_hw)
        if model.finer_for_crowds
        else to_working(pixels, model.working_hw)
        for pixels in frames.read(list(totals))
    ]

    def counts(model: Model) -> list[float]:
        counter = CrowdCounter(Predictor(model))
        return [counter.count(pixels).count for pixels in pictures]

    before, typed = counts(model), sum(totals.values())
    try:
        model = calibrate(model, lambda shifted: sum(counts(shifted)), typed)
    except ValueError as error:
        raise InputError(
            f"{path}: its totals add up to {typed}, and the model finds "
            f"{sum(before):.0f} people in those frames: about {MOST_GAIN} times "
            "apart, or more. Check the frame numbers, or label points with `lstn suggest`."
        ) from error
    rows = zip(totals.items(), before, counts(model), strict=True)
    return model, [
        {"frame": frame, "typed": total, "before": old, "after": new}
        for (frame, total), old, new in rows
    ]
