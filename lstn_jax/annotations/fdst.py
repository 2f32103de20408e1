"""FDST, as its publisher ships it: a folder for each video, and a VIA export beside each frame."""

import json
from pathlib import Path

import numpy as np
from natsort import natsorted

from lstn_jax.annotations.clip import Clip, ImageFiles, Splits
from lstn_jax.annotations.layout import DatasetNotFound, existing_frames, find_once
from lstn_jax.errors import InputError
from lstn_jax.video.images import list_images


def read_fdst(folder: Path) -> Splits:
    root = find_once(folder, "train_data").parent
    return {split: _read_split(root / f"{split}_data") for split in ("train", "test")}


def _read_split(folder: Path) -> list[Clip]:
    videos = natsorted(path for path in folder.glob("*/") if path.name.isdigit())
    if not videos:
        raise DatasetNotFound(f"{folder}: holds no numbered folders of frames.")
    return [_read_video(video) for video in videos]


def _read_video(folder: Path) -> Clip:
    existing_frames([path.with_suffix(".jpg") for path in sorted(folder.glob("[0-9]*.json"))])
    images = list_images(folder)
    if not images:
        raise InputError(f"{folder}: holds no frames. Unpack the dataset again.")
    heads_xy = {index: _heads(image.with_suffix(".json")) for index, image in enumerate(images)}
    return Clip(f"{folder.parent.name}/{folder.name}", ImageFiles(images), heads_xy)


def _heads(path: Path) -> np.ndarray:
    if not path.is_file():
        raise InputError(f"{path}: this label file is missing. Unpack the dataset again.")
    try:
        (entry,) = json.loads(path.read_bytes()).values()
        shapes = [region["shape_attributes"] for region in entry["regions"]]
        boxes = [[shape[key] for key in ("x", "y", "width", "height")] for shape in shapes]
        boxes_xywh = np.array(boxes, np.float64).reshape(-1, 4)
        if not np.isfinite(boxes_xywh).all():
            raise ValueError("a coordinate is not a number")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path}: is damaged, or is not a VIA export of one frame's boxes "
            f"({type(error).__name__}: {error}). Replace it with the publisher's copy."
        ) from error
    return boxes_xywh[:, :2] + boxes_xywh[:, 2:] / 2
