"""Counting from Python. The command goes through the same code."""

import contextlib
import functools
import math
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image, ImageOps

from lstn_jax.errors import InputError
from lstn_jax.inference.background import in_background
from lstn_jax.inference.gate import Gate, Step
from lstn_jax.inference.predictor import CALLS_AT_ONCE, Predictor, windows
from lstn_jax.inference.status import Status
from lstn_jax.models.saved import Model, read_model
from lstn_jax.ops.preprocessing import Size, map_size, resize, same_shape
from lstn_jax.ops.region import counted_cells
from lstn_jax.parallel import map_ahead
from lstn_jax.video.frame import ArrayPicture, Frame
from lstn_jax.video.images import check_size, read_image, to_rgb
from lstn_jax.video.sampling import Sampler
from lstn_jax.video.sources import Live, Source, find_sources

ImageLike = np.ndarray | Image.Image | str | os.PathLike[str]
Channels = Literal["rgb", "bgr"]

FRAMES_AHEAD, PICTURES_AHEAD = 16, 2
LONGEST_PICTURE_SIDE = 1920


@dataclass(frozen=True, eq=False)
class Result:
    """The people in one frame.

    Attributes:
        count: The sum of `density`.
        density: Float32 [h, w], read-only: people in each cell of a grid over the whole frame.
        status: "blank" and "frozen" mean a dead camera, whatever the count.
        frame: From 0 in its source.
        time_s: Since the source's first frame; None if it has no times.
        timestamp: When a live frame arrived.
        frame_hw: The frame's size as displayed.
        picture: The frame in RGB, at most 1920 pixels long, if `pictures` was asked for.
    """

    count: float
    density: np.ndarray = field(repr=False)
    status: Status
    frame: int
    time_s: float | None
    timestamp: datetime | None
    frame_hw: Size
    picture: np.ndarray | None = field(default=None, repr=False)


class CrowdCounter:
    """A model, ready to count. It holds no camera's state, and is safe to share between threads."""

    def __init__(self, predictor: Predictor) -> None:
        self.model: Model = predictor.model
        self._predictor = predictor

    @classmethod
    def load(cls, model: str | os.PathLike[str] = "fast") -> "CrowdCounter":
        """A shipped model by its name, a run's folder, or its `model` folder."""
        return cls(Predictor(read_model(model)))

    def count(self, image: ImageLike, *, channels: Channels = "rgb") -> Result:
        """One picture on its own: a uint8 array [H, W, 3] or [H, W], a PIL image, or a path."""
        return self.session().count(image, channels=channels)

    def session(self, *, every_frame: bool = False) -> "Session":
        """One camera's state, for frames that the caller pushes."""
        return Session(self._predictor, every_frame=every_frame)

    def stream(
        self,
        source: str | os.PathLike[str] | Source,
        *,
        every_frame: bool = False,
        every_s: float | None = None,
        from_s: float = 0,
        until_s: float = math.inf,
        pictures: bool = False,
    ) -> Generator[Result, None, None]:
        """A result for each frame of a video, a folder of frames, a stream or a camera.

        A damaged source gives what can be read, and then raises `DamagedSource`.
        """
        if not isinstance(source, Source):
            found = find_sources([source])
            if len(found) > 1:
                raise InputError(f"{source}: holds {len(found)} videos. Stream one at a time.")
            source = found[0]
        if every_s is not None and not 0 < every_s < math.inf:
            raise InputError(f"every_s is {every_s}. It must be a number of seconds over 0.")
        session = Session(self._predictor, every_frame=every_frame, name=source.name)
        steps = (
            (session.gate(frame), _shrunk(frame) if pictures else None)
            for frame in source.frames(Sampler(every_s, from_s, until_s))
        )
        if isinstance(source, Live):  # A live frame that waits in a queue is a late one.
            return session.results(steps, map)
        ahead = in_background([steps], PICTURES_AHEAD if pictures else FRAMES_AHEAD)
        return session.results(ahead, functools.partial(map_ahead, most_threads=CALLS_AT_ONCE))


class Session:
    """One camera's state. Use it from one thread at a time."""

    def __init__(self, predictor: Predictor, *, every_frame: bool, name: str = "image") -> None:
        model = predictor.model
        every_frame |= predictor.window > 1  # A temporal model does its own steadying.
        self.gate = Gate(model.working_hw, every_frame=every_frame, detail=model.finer_for_crowds)
        self._predictor, self._name = predictor, name
        self._estimated = self._density = np.zeros((0, 0), np.float32)
        self._pushed = 0
        self._run: list[Step] = []

    def count(
        self, image: ImageLike, time_s: float | None = None, *, channels: Channels = "rgb"
    ) -> Result:
        """The camera's next frame. Frames with no `time_s` are taken to be a second apart."""
        if time_s is not None and not math.isfinite(time_s):
            raise InputError(f"time_s is {time_s}. Give a number of seconds, or leave it out.")
        frame = Frame(ArrayPicture(_pixels(image, channels)), self._pushed, time_s)
        self._check_shape(frame.picture.size_hw)
        self._pushed += 1
        step = self.gate(frame)
        # With no later frames to wait for, a temporal model goes over its window so far again.
        *_, self._run = windows([*self._run, step], _place, self._predictor.window)
        return self._result(step, None, self._estimate(self._run)[-1])

    def results(
        self,
        steps: Generator[tuple[Step, np.ndarray | None], None, None],
        mapper: Callable[..., Iterator[Any]],
    ) -> Generator[Result, None, None]:
        """`mapper` is `map`, or one that runs the network on several steps at once."""
        runs = windows(steps, lambda item: _place(item[0]), self._predictor.window)
        done = mapper(lambda run: (run, self._estimate([step for step, _ in run])), runs)
        with contextlib.closing(steps):
            for run, estimates in done:
                for (step, picture), estimate in zip(run, estimates, strict=True):
                    self._check_shape(step.frame_hw)
                    yield self._result(step, picture, estimate)

    def _result(
        self, step: Step, picture: np.ndarray | None, estimate: np.ndarray | None
    ) -> Result:
        if estimate is not None:
            self._estimated = estimate
        if step.carry == 0:
            self._density = self._estimated
        elif step.carry < 1:
            self._density = self._estimated + step.carry * (self._density - self._estimated)
        self._density.flags.writeable = False  # Later results may share it.
        return Result(
            count=float(self._density.sum(dtype=np.float64)),
            density=self._density,
            status=step.status,
            frame=step.index,
            time_s=step.time_s,
            timestamp=step.arrival,
            frame_hw=step.frame_hw,
            picture=picture,
        )

    def _estimate(self, run: list[Step]) -> Sequence[np.ndarray | None]:
        if (pixels := run[0].pixels) is None:
            return [None]
        map_hw = map_size(pixels)
        if run[0].status == "blank":
            return [np.zeros(map_hw, np.float32)] * len(run)
        counted = counted_cells(self._predictor.model.roi, map_hw)
        return [density * counted for density in self._predictor.estimate(run)]

    def _check_shape(self, frame_hw: Size) -> None:
        roi = self._predictor.model.roi
        if roi is not None and not same_shape(roi.shape, frame_hw):
            raise InputError(
                f"{self._name}: is {frame_hw[1]}x{frame_hw[0]}, but the model counts only inside "
                f"a region of a {roi.shape[1]}x{roi.shape[0]} camera. Use a model with no region "
                "of interest, or that camera's video."
            )


def _place(step: Step) -> tuple[int, tuple[Size, bool]]:
    return step.index, (step.frame_hw, step.status == "blank")


def _shrunk(frame: Frame) -> np.ndarray:
    height, width = frame.picture.size_hw
    scale = min(1, LONGEST_PICTURE_SIDE / max(height, width))
    size_hw = max(1, round(height * scale)), max(1, round(width * scale))
    return resize(frame.picture.rgb(), size_hw)


def _pixels(image: ImageLike, channels: Channels) -> np.ndarray:
    if channels not in ("rgb", "bgr"):
        raise InputError(f"channels is {channels!r}. It must be 'rgb' or 'bgr'.")
    if isinstance(image, str | os.PathLike):
        return read_image(Path(image).expanduser())
    if isinstance(image, Image.Image):
        check_size((image.height, image.width), "image")
        return to_rgb(ImageOps.exif_transpose(image), "image")
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8:
        kind = "None" if image is None else pixels.dtype
        raise InputError(f"The image is {kind}. Give a uint8 array, from 0 to 255.")
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3) or not pixels.size:
        raise InputError(f"The image has shape {np.shape(image)}. Give [H, W, 3], or grey [H, W].")
    check_size(pixels.shape[:2], "image")
    pixels = np.broadcast_to(pixels, (*pixels.shape[:2], 3))
    # A copy: the session keeps frames, and a capture loop often reuses its buffer.
    return (pixels[..., ::-1] if channels == "bgr" else pixels).copy()
