"""A user's folder to clips."""

import collections
import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from absl import logging
from natsort import natsorted
from scipy.spatial import KDTree

from lstn_jax.annotations.clip import Clip, Splits
from lstn_jax.annotations.own import fit, heads
from lstn_jax.annotations.own.classes import person_labels
from lstn_jax.annotations.own.formats import SUFFIXES, read_label_files
from lstn_jax.annotations.own.marks import CROWD, Marks
from lstn_jax.annotations.own.media import Footage, Media, Picture, PictureMissing
from lstn_jax.annotations.own.suggestions import CONFIRMED, is_untouched
from lstn_jax.errors import InputError
from lstn_jax.ops.preprocessing import Size

ROI_FILE = "roi.json"
OPTIONS = "--config.dataset.options"
# Two exports of the same labels differ by their rounding.
SAME_POINT_PX = 2.0

# A source's name and its frames' size -> bool [H, W], true where people count; None for everywhere.
Region = Callable[[str, Size], np.ndarray | None]


def read_own(
    folder: Path,
    *,
    person_class: str = "",
    boxes: str = "auto",
    unmarked_is_empty: bool = False,
    labels: str = "",
    region: Region | None = None,
) -> Splits:
    """Every labelled frame, as one training split. `docs/own-data.md` describes the options."""
    if boxes not in heads.BOX_CHOICES:
        choices = ", ".join(heads.BOX_CHOICES)
        raise InputError(f"{OPTIONS}.boxes is {boxes!r}. It must be one of: {choices}.")
    if not folder.is_dir():
        raise InputError(
            f"{folder}: there is no such folder. Give --data the folder that holds your videos or "
            "images with their labels, such as clip.mp4 beside clip.csv with the columns frame,x,y."
        )
    files = natsorted(_walk(folder))
    media = Media(folder, files)
    by_file = list(read_label_files(_label_files(folder, files, labels), folder, media.has_picture))
    media.reserve_for([frames[0].file for frames in by_file if frames])
    frames = _usable(folder, [marks for frames in by_file for marks in frames], unmarked_is_empty)
    people = person_labels(folder, frames, person_class)
    located = list(_locate(_without_crowds(frames, people), media))
    bodies = heads.body_labels([marks for marks, _, _ in located], people, boxes)

    labelled = collections.defaultdict(list)
    for marks, picture, frame_hw in located:
        shapes = heads.one_shape_each(marks, people)
        heads_xy = heads.head_points(shapes, bodies, frame_hw)
        if marks.may_stray:
            heads_xy = fit.with_strays_moved_in(heads_xy, frame_hw)
        labelled[marks.file].append(fit.Labelled(marks, picture, frame_hw, shapes, heads_xy))
    for of_file in labelled.values():
        fit.check_points(of_file, has_region=region is not None)
    unique = _once_each([frame for of_file in labelled.values() for frame in of_file])
    return {"train": _clips(folder, unique, region)}


def _walk(folder: Path) -> Iterator[Path]:
    """Every file but hidden ones and those of training runs. Follows links, each once."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        is_run = "config.json" in names and {"checkpoints", "model_labelled"} & set(folders)
        if real in seen or is_run:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def _label_files(folder: Path, files: Sequence[Path], labels: str) -> list[Path]:
    paths = [path for path in files if path.suffix.lower() in SUFFIXES]
    for path in paths:
        if path.name.lower() == ROI_FILE and not (
            (folder / ROI_FILE).is_file() and path.samefile(folder / ROI_FILE)
        ):
            raise InputError(
                f"{path}: would not be read. Move it to {folder / ROI_FILE}, and give each zone "
                "`sources` if it is for some videos only."
            )
    paths = [path for path in paths if path.name.lower() != ROI_FILE]
    if labels:
        paths = [path for path in paths if path.match(labels) or folder / labels in path.parents]
        if not paths:
            raise InputError(
                f"{OPTIONS}.labels is {labels!r}, and no label file in {folder} matches. "
                "Give a file's name, a folder inside it, or a pattern such as *.xml."
            )
    return paths


def _usable(folder: Path, frames: Sequence[Marks], unmarked_is_empty: bool) -> list[Marks]:
    """Without a model's untouched suggestions, and frames that nobody may have looked at."""
    untouched = {marks for marks in frames if is_untouched(marks)}
    rest = [marks for marks in frames if marks not in untouched]
    usable = [marks for marks in rest if unmarked_is_empty or not _is_unmarked(marks)]
    notes = []
    if waiting := {marks.image for marks in untouched} - {marks.image for marks in usable}:
        notes.append(
            f"Left out {len(waiting)} model-labelled frames that nobody has corrected. "
            f"Correct their points, or mark them as `{CONFIRMED}`."
        )
    if len(usable) < len(rest):
        notes.append(
            f"Left out {len(rest) - len(usable)} frames that are listed with no shapes. "
            f"If nobody is in them, add {OPTIONS}.unmarked_is_empty=True."
        )
    if not usable:
        advice = " ".join(notes) or (
            "Put a label file beside each video or its images, such as clip.csv with the columns "
            "frame,x,y beside clip.mp4. `lstn suggest` picks frames to label."
        )
        raise InputError(f"{folder}: has no labelled frame. {advice}")
    for note in notes:
        logging.warning("%s", note)
    return usable


def _is_unmarked(marks: Marks) -> bool:
    return not (marks.shapes or marks.confirmed or marks.saved_by_user)


def _without_crowds(frames: Sequence[Marks], people: set[str]) -> list[Marks]:
    kept = [
        marks
        for marks in frames
        if not any(shape.kind == CROWD and shape.label in people for shape in marks.shapes)
    ]
    if len(kept) < len(frames):
        logging.warning(
            "Left out %d frames whose `iscrowd` regions hold an unknown number of people.",
            len(frames) - len(kept),
        )
    return kept


def _locate(frames: Sequence[Marks], media: Media) -> Iterator[tuple[Marks, Picture, Size]]:
    """Each frame with its picture and that picture's size, and its shapes in pixels."""
    for marks in frames:
        # A tool lists every frame of its task, and an export may hold only some.
        with contextlib.suppress(*([PictureMissing] if _is_unmarked(marks) else [])):
            picture = media.locate(marks)
            frame_hw = picture.size_hw()
            fit.check_stated_size(marks, picture, frame_hw)
            if marks.in_fractions:
                marks.shapes = heads.in_pixels(marks.shapes, frame_hw)
            yield marks, picture, frame_hw


def _once_each(frames: Sequence[fit.Labelled]) -> list[fit.Labelled]:
    """Several exports of the same labels may share a folder, as long as they agree."""
    by_picture: dict[str, fit.Labelled] = {}
    for frame in frames:
        first = by_picture.setdefault(str(frame.picture), frame)
        if first is not frame and not _agree(first.heads_xy, frame.heads_xy):
            raise InputError(
                f"{frame.picture} is labelled twice, with different points: {len(first.heads_xy)} "
                f"in {first.marks.where()}, and {len(frame.heads_xy)} in {frame.marks.where()}. "
                f"Remove one, or choose the files to read with {OPTIONS}.labels=PATTERN."
            )
    return list(by_picture.values())


def _agree(first_xy: np.ndarray, second_xy: np.ndarray) -> bool:
    return len(first_xy) == len(second_xy) and all(
        (KDTree(these).query(those)[0] <= SAME_POINT_PX).all()
        for these, those in ((first_xy, second_xy), (second_xy, first_xy))
    )


def _clips(folder: Path, frames: Sequence[fit.Labelled], region: Region | None) -> list[Clip]:
    by_footage: dict[Footage, list[fit.Labelled]] = collections.defaultdict(list)
    for frame in sorted(frames, key=lambda frame: frame.picture.frame):
        by_footage[frame.picture.footage].append(frame)
    clips, outside = [], 0
    for footage in natsorted(by_footage, key=lambda footage: footage.path):
        name = footage.path.relative_to(folder).as_posix()
        own = by_footage[footage]
        roi = region(name, own[0].frame_hw) if region else None
        heads_xy = {frame.picture.frame: _inside(frame, roi) for frame in own}
        outside += sum(len(frame.heads_xy) for frame in own) - sum(map(len, heads_xy.values()))
        clips.append(Clip(name, footage.frames, heads_xy, roi))
    if outside:
        logging.info("Left out %d points that lie outside the region in %s.", outside, ROI_FILE)
    return clips


def _inside(frame: fit.Labelled, roi: np.ndarray | None) -> np.ndarray:
    if roi is None:
        return frame.heads_xy
    size_wh = np.array(roi.shape[::-1])
    pixels_xy = frame.heads_xy * (size_wh / frame.frame_hw[::-1])
    columns, rows = pixels_xy.clip(0, size_wh - 1).astype(int).T
    return frame.heads_xy[roi[rows, columns]]
