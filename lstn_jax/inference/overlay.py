"""The source's video with its heat map, zones and count."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lstn_jax.inference.job import Counted
from lstn_jax.inference.outputs import Feed
from lstn_jax.inference.zones import PlacedZone
from lstn_jax.ops.preprocessing import Size, resize
from lstn_jax.video.writer import video_writer

FULL_HEAT = 0.25  # People in a cell: about the peak of one head.
MOST_OPAQUE = 0.7
TIME_LAPSE_FPS = 10  # For frames that have no times, or are far apart.
ZONE_COLOUR, ALARM_COLOUR = (80, 220, 255), (255, 70, 70)


@contextlib.contextmanager
def overlay_output(path: Path, every_s: float | None) -> Iterator[Feed]:
    """The first frame sets the size. Frames of another shape get black bars."""
    with contextlib.ExitStack() as stack:
        write: Callable[[np.ndarray, float], None] | None = None
        size_hw, frames = (0, 0), 0

        def feed(counted: Counted) -> None:
            nonlocal write, size_hw, frames
            drawn = draw_overlay(counted)
            if write is None:
                height, width = drawn.shape[:2]
                size_hw = height + height % 2, width + width % 2
                write = stack.enter_context(video_writer(path, size_hw))
            time_s = counted.row.time_s
            if time_s is None or (every_s or 0) > 1:
                time_s = frames / TIME_LAPSE_FPS
            write(_letterboxed(drawn, size_hw), time_s)
            frames += 1

        yield feed


def draw_overlay(counted: Counted) -> np.ndarray:
    row, result = counted.row, counted.result
    assert result.picture is not None
    image = Image.fromarray(_with_heat(result.picture, result.density))
    draw = ImageDraw.Draw(image, "RGBA")
    text_px = max(10, min(image.size) // 28)
    for line, placed in enumerate(reversed(counted.zones), start=1):
        _draw_zone(draw, image.size, placed, row.zones[placed.zone.name], text_px, line)
    title = f"{row.count:.1f} people" if row.status == "ok" else f"camera {row.status}"
    if row.timestamp:
        title += f"   {row.timestamp:%Y-%m-%d %H:%M:%S}"
    _label(draw, 0, title, (255, 255, 255), round(1.3 * text_px))
    return np.asarray(image)


def _with_heat(picture: np.ndarray, density: np.ndarray) -> np.ndarray:
    heat = resize(np.sqrt((density / FULL_HEAT).clip(0, 1)), picture.shape[:2])
    colours = cv2.applyColorMap(cv2.convertScaleAbs(heat, alpha=255), cv2.COLORMAP_TURBO)
    opacity = (1.5 * heat - 0.15).clip(0, MOST_OPAQUE)
    return cv2.blendLinear(picture, cv2.cvtColor(colours, cv2.COLOR_BGR2RGB), 1 - opacity, opacity)


def _draw_zone(
    draw: ImageDraw.ImageDraw,
    size_wh: Size,
    placed: PlacedZone,
    count: float,
    text_px: int,
    line: int,
) -> None:
    """Its outline and name in place, and its figures on a line counted from the bottom."""
    zone, corners_xy = placed.zone, placed.corners_xy * size_wh
    colour = ALARM_COLOUR if zone.is_over_capacity(count) else ZONE_COLOUR
    draw.line([(x, y) for x, y in (*corners_xy, corners_xy[0])], colour, max(1, text_px // 8))
    text = f"{zone.name}: {count:.1f}"
    text += "" if zone.capacity is None else f" of {zone.capacity:g}"
    text += f", {count / zone.area_m2:.2f}/m²" if zone.area_m2 else ""
    _label(draw, size_wh[1] - 1.5 * text_px * line, text, colour, text_px)
    x, y = corners_xy.clip(0, size_wh).mean(axis=0)
    draw.text((x, y), zone.name, colour, _font(text_px), "mm", stroke_width=1, stroke_fill="black")


def _label(
    draw: ImageDraw.ImageDraw, top: float, text: str, colour: tuple[int, int, int], text_px: int
) -> None:
    font, height = _font(text_px), 1.5 * text_px
    draw.rectangle((0, top, font.getlength(text) + text_px / 2, top + height), (0, 0, 0, 170))
    draw.text((text_px / 4, top + height / 2), text, colour, font, anchor="lm")


@functools.cache
def _font(size_px: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's, which has far more scripts than Pillow's or OpenCV's."""
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), size_px)


def _letterboxed(picture: np.ndarray, size_hw: Size) -> np.ndarray:
    height, width = picture.shape[:2]
    if not (0 <= size_hw[0] - height <= 1 and 0 <= size_hw[1] - width <= 1):
        scale = min(size_hw[0] / height, size_hw[1] / width)
        height, width = max(1, round(height * scale)), max(1, round(width * scale))
        picture = resize(picture, (height, width))
    rows, columns = size_hw[0] - height, size_hw[1] - width
    return np.pad(picture, [(spare // 2, spare - spare // 2) for spare in (rows, columns, 0)])
