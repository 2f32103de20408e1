"""Scenery that stands on the floor and hides whoever is behind it."""

from dataclasses import dataclass

import numpy as np

from lstn_jax.data.generated.camera import Camera
from lstn_jax.data.generated.shapes import Shape, contains, ellipse, random_rgb, rectangle


@dataclass(frozen=True, eq=False)
class Prop:
    floor_xz: np.ndarray
    base_xy: np.ndarray
    scale: float
    shapes: list[Shape]

    def hides(self, points_xy: np.ndarray, feet_y: np.ndarray) -> np.ndarray:
        """Bool [N]: which points, on people who stand at `feet_y`, are behind this."""
        corners_xy = np.concatenate([shape.outline_xy for shape in self.shapes])
        in_box = (points_xy >= corners_xy.min(axis=0)) & (points_xy <= corners_xy.max(axis=0))
        hidden = (feet_y < self.base_xy[1]) & in_box.all(axis=1)
        near_xy = points_xy[hidden]
        hidden[hidden] = np.any([contains(s.outline_xy, near_xy) for s in self.shapes], axis=0)
        return hidden


# Each kind is built in statures, with its base at the origin and y pointing down.
def _pillar(rng: np.random.Generator) -> list[Shape]:
    half, stone = rng.uniform(0.12, 0.18), random_rgb(rng, brightness=(150, 230), tint=0.04)
    top = -6  # Above the frame from anywhere on the floor.
    return [
        Shape(rectangle(-half, top, half, 0), stone),
        Shape(rectangle(half * 0.45, top, half, 0), stone * 0.8),
        Shape(rectangle(-half - 0.02, -0.12, half + 0.02, 0.02), stone * 0.55),
    ]


def _planter(rng: np.random.Generator) -> list[Shape]:
    pot = random_rgb(rng, brightness=(80, 170), tint=0.15)
    green = np.array([rng.uniform(50, 90), rng.uniform(105, 135), rng.uniform(45, 70)])
    radius, crown_y = rng.uniform(0.2, 0.3), -rng.uniform(0.5, 0.95)
    shapes = [
        Shape(np.array([[-0.2, -0.24], [0.2, -0.24], [0.15, 0.02], [-0.15, 0.02]]), pot),
        Shape(ellipse(0, -0.24, 0.2, 0.06), pot * 0.5),
        Shape(rectangle(-0.015, crown_y, 0.015, -0.23), np.array([85.0, 62, 44])),
        Shape(ellipse(0, crown_y, radius, radius), green * 0.7),
    ]
    for angle, reach, size in rng.uniform([0, 0.3, 0.3], [2 * np.pi, 0.8, 0.5], (8, 3)):
        x, y = radius * reach * np.cos(angle), radius * reach * np.sin(angle)
        leaves = ellipse(x, crown_y + y, radius * size, radius * size * 0.8)
        shapes.append(Shape(leaves, green * (1 - 0.3 * y / radius)))
    return shapes


def _signboard(rng: np.random.Generator) -> list[Shape]:
    half, top = rng.uniform(0.17, 0.25), -rng.uniform(0.8, 1.1)
    poster = random_rgb(rng, brightness=(120, 200), tint=0.45)
    return [
        Shape(rectangle(-half, top, half, 0), random_rgb(rng, brightness=(45, 90), tint=0.05)),
        Shape(rectangle(-half + 0.03, top + 0.03, half - 0.03, -0.2), poster),
        Shape(rectangle(-half + 0.07, top + 0.1, half - 0.07, top + 0.3), 128 + poster / 2),
    ]


def _bin(rng: np.random.Generator) -> list[Shape]:
    metal = random_rgb(rng, brightness=(60, 150), tint=0.2)
    return [
        Shape(ellipse(0, 0, 0.11, 0.04), metal),
        Shape(rectangle(-0.11, -0.36, 0.11, 0), metal),
        Shape(ellipse(0, -0.36, 0.11, 0.04), metal * 0.4),
    ]


def random_props(rng: np.random.Generator, camera: Camera) -> list[Prop]:
    """Two to four props, spread across the frame, from far to near."""
    count = int(rng.integers(2, 5))
    props = []
    for place, kind in enumerate(rng.permutation(5)[:count]):
        z = rng.uniform(camera.bottom_z + 0.6, camera.wall_z - 1.2)
        across = 2 * (place + rng.uniform(0.25, 0.75)) / count - 1
        floor_xz = np.array([across * camera.half_width(z), z])
        base_xy, scale = camera.project(floor_xz)
        model = (_pillar, _planter, _planter, _signboard, _bin)[kind](rng)
        shapes = [Shape(base_xy + scale * outline_xy, rgb) for outline_xy, rgb in model]
        props.append(Prop(floor_xz, base_xy, float(scale), shapes))
    return sorted(props, key=lambda prop: prop.base_xy[1])
