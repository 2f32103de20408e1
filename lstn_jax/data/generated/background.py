"""The empty floor and the back wall."""

from collections.abc import Iterator

import cv2
import numpy as np

from lstn_jax.data.generated.camera import Camera
from lstn_jax.data.generated.shapes import Shape, ellipse, paint, random_rgb, rectangle


def draw_background(
    rng: np.random.Generator, camera: Camera, canvas_hw: tuple[int, int]
) -> np.ndarray:
    """Uint8 RGB [H, W, 3]."""
    canvas = np.empty((*canvas_hw, 3), np.uint8)
    for layer in (_floor, _litter, _wall):
        paint(canvas, layer(rng, camera))
    pools_of_light = rng.uniform(0.86, 1.08, (4, 5, 1)).astype(np.float32)
    light = cv2.resize(pools_of_light, (160, 120), interpolation=cv2.INTER_CUBIC)
    light = light * rng.normal(1, 0.012, light.shape)  # Stains and wear.
    light_128ths = cv2.resize(np.rint(light * 128).astype(np.uint8), canvas_hw[::-1])
    return cv2.multiply(canvas, cv2.merge([light_128ths] * 3), scale=1 / 128)


def _warm_or_cool(rng: np.random.Generator, brightness: tuple[float, float]) -> np.ndarray:
    warmth = rng.uniform(-0.06, 0.16) * np.array([0.6, 0, -1])
    return random_rgb(rng, brightness=brightness, tint=0.015) * (1 + warmth)


def _floor(rng: np.random.Generator, camera: Camera) -> Iterator[Shape]:
    stone = _warm_or_cool(rng, (125, 205))
    yield Shape(rectangle(-1, -1, camera.aspect + 1, 2), stone * rng.uniform(0.75, 0.9))  # Grout.
    side, chequer = rng.uniform(0.5, 0.95), rng.choice([0, 0.03, 0.09])
    stripe_period, stripe = rng.integers(3, 9), _warm_or_cool(rng, (0.8, 1.05))
    tile_xz = side * rectangle(0.025, 0.025, 0.975, 0.975)
    shift = rng.uniform(0, side)
    for row, z in enumerate(np.arange(camera.wall_z, camera.bottom_z - side, -side)):
        reach = int(camera.half_width(z) / side) + 2
        columns = np.arange(-reach, reach)
        origins_xz = np.stack([columns * side + shift, np.full(len(columns), z - side)], axis=-1)
        outlines_xy, _ = camera.project(origins_xz[:, None] + tile_xz)
        for column, outline_xy in zip(columns, outlines_xy, strict=True):
            shade = rng.normal(1, 0.015) - chequer * ((row + column) % 2)
            yield Shape(outline_xy, stone * shade * (1 if column % stripe_period else stripe))


def _litter(rng: np.random.Generator, camera: Camera) -> Iterator[Shape]:
    """Drains and scraps about as large as heads, so that counting blobs is not enough."""
    for _ in range(rng.integers(3, 10)):
        z = rng.uniform(camera.bottom_z, camera.wall_z)
        (x, y), scale = camera.project(np.array([rng.uniform(-1, 1) * camera.half_width(z), z]))
        radius = scale * rng.uniform(0.04, 0.13)
        rgb = random_rgb(rng, brightness=(70, 200), tint=0.08)
        yield Shape(ellipse(x, y, radius, radius * 0.45), rgb)


def _wall(rng: np.random.Generator, camera: Camera) -> Iterator[Shape]:
    base, stature = camera.wall_y, camera.far_scale
    plaster = _warm_or_cool(rng, (120, 225))
    joinery = random_rgb(rng, brightness=(40, 100), tint=0.1)
    yield Shape(rectangle(-1, -1, camera.aspect + 1, base), plaster)
    yield Shape(rectangle(-1, base - 0.08 * stature, camera.aspect + 1, base), plaster * 0.55)
    left = -rng.uniform(0, stature)
    while left < camera.aspect:
        panes, pane_width = int(rng.integers(1, 5)), rng.uniform(0.5, 0.8) * stature
        right, top = left + panes * pane_width, base - 1.25 * stature
        sill = base - rng.choice([0, 0.25]) * stature
        glass = rng.uniform(0.5, 1.15) * np.array([[135, 168, 190], [215, 190, 145]])[panes % 2]
        bar = 0.04 * stature
        yield Shape(rectangle(left - bar, top - bar, right + bar, sill), joinery)
        for x in left + pane_width * np.arange(panes):
            yield Shape(rectangle(x + bar, top + bar, x + pane_width - bar, sill - 2 * bar), glass)
            goods_xy = ellipse(
                x + pane_width / 2, sill - rng.uniform(6, 20) * bar, 2 * bar, 2 * bar
            )
            if rng.random() < 0.4:
                yield Shape(goods_xy, random_rgb(rng, brightness=(70, 220), tint=0.4))
        sign = random_rgb(rng, brightness=(70, 170), tint=0.5)
        yield Shape(rectangle(left - bar, top - 10 * bar, right + bar, top - 2 * bar), sign)
        for x in np.arange(left + 4 * bar, right - 5 * bar, 4 * bar):
            letter = rectangle(x, top - rng.uniform(6.5, 8) * bar, x + 2 * bar, top - 4.5 * bar)
            if rng.random() < 0.75:
                yield Shape(letter, 170 + sign / 3)
        left = right + rng.uniform(0.3, 1.1) * stature
