"""Making a crop look as if another camera took it. Each function maps uint8 RGB to the same."""

import math

import cv2
import numpy as np

from lstn_jax.ops.preprocessing import resize
from lstn_jax.video.images import read_image, to_jpeg

GREY_SHARE, NIGHT_SHARE = 0.2, 0.1
HAIR_RGB = np.array([[235, 235, 235], [240, 205, 150], [235, 170, 140], [170, 110, 70]])
DARK_BELOW = 90
NOBODY_SHARE = 0.12  # Of cluttered crops; these are painted over altogether.


def vary_colour(frame: np.ndarray, rng: np.random.Generator, gain: float) -> np.ndarray:
    gains = (1 + rng.uniform(-gain, gain)) * (1 + rng.uniform(-gain, gain, 3) / 4)
    return _through(np.arange(256)[:, None] * gains, frame)


def vary_sharpness(frame: np.ndarray, rng: np.random.Generator, most: float) -> np.ndarray:
    change = rng.uniform(-most, most)
    return cv2.addWeighted(frame, 1 + change, cv2.GaussianBlur(frame, (5, 5), 1), -change, 0)


def swap_colours(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return cv2.transform(frame, rng.permutation(np.eye(3)))


def bleach(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Dark things turn grey, blond, bald or brown, in patches that owe nothing to the labels."""
    grey = cv2.blur(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), (2, 2))
    darkness = _through(510 * (1 - np.arange(256) / DARK_BELOW), grey)
    patches = rng.choice(HAIR_RGB, (5, 5)) * rng.uniform(-0.1, 0.9, (5, 5, 1)).clip(0)
    dye = cv2.resize(patches.astype(np.uint8), frame.shape[1::-1])
    return cv2.add(frame, cv2.multiply(dye, cv2.merge([darkness] * 3), scale=1 / 255))


def degrade(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A cheap camera: few pixels, poor contrast, a colour cast, noise and compression."""
    coarseness = 1 + 2.5 * rng.random() ** 2
    height, width = (math.ceil(side / coarseness) for side in frame.shape[:2])
    small = resize(frame, (height, width))
    small = cv2.GaussianBlur(small, (0, 0), rng.uniform(0.1, 1.0))

    grey = rng.random() < GREY_SHARE
    saturation = 0 if grey else rng.uniform(0.3, 1.1)
    small = cv2.transform(small, saturation * np.eye(3) + (1 - saturation) / 3)
    white = rng.uniform(60, 120) if rng.random() < NIGHT_SHARE else rng.uniform(150, 290)
    black = white * rng.uniform(-0.03, 0.22)
    cast = np.ones(3) if grey else np.exp(rng.normal(0, 0.12, 3))
    tones = (np.arange(256)[:, None] / 255) ** math.exp(rng.uniform(-0.4, 0.6))
    small = _through((black + (white - black) * tones) * cast, small)

    noise = rng.integers(0, 256, small.shape[:2], np.uint8)
    strength = 0.1 * rng.random() ** 2
    small = cv2.addWeighted(small, 1, cv2.merge([noise] * 3), strength, -127.5 * strength)
    jpeg = to_jpeg(small, quality=int(rng.integers(25, 95)))
    return resize(read_image(jpeg), frame.shape[:2])


def clutter(frame: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Boards, posts and blobs in front of the people; and where they cover, uint8 [H, W]."""
    nobody = rng.random() < NOBODY_SHARE
    size_xy = np.array(frame.shape[1::-1])
    canvas = cv2.merge([frame, np.zeros(frame.shape[:2], np.uint8)])

    def colour() -> list[int]:
        own = frame[rng.integers(size_xy[1]), rng.integers(size_xy[0])]
        choices = [own, own, rng.integers(0, 256, 3), [0] * 3, [rng.integers(256)] * 3]
        return [*map(int, choices[rng.integers(len(choices))]), 255]

    if nobody:
        canvas[:] = colour()
    for _ in range(int(80 * rng.random() ** 2) if nobody else rng.integers(2, 12)):
        extent = size_xy * np.exp(rng.uniform(-4.5, 0, 2))
        box = rng.uniform(0, size_xy).tolist(), extent.tolist(), rng.normal(0, 12)
        if rng.random() < 0.3:
            cv2.ellipse(canvas, box, colour(), cv2.FILLED)
        else:
            cv2.fillConvexPoly(canvas, cv2.boxPoints(box).astype(np.int32), colour())
    return cv2.cvtColor(canvas, cv2.COLOR_RGBA2RGB), canvas[..., 3]


def _through(table: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """`table` gives each of the 256 levels its new one, for each channel."""
    return cv2.LUT(frame, np.round(table).clip(0, 255).astype(np.uint8)[:, None])
