"""The perspective of a fixed camera that looks down on a flat floor."""

from dataclasses import dataclass

import numpy as np

FOCAL_LENGTH = 1.5  # In frame heights.


@dataclass(frozen=True)
class Camera:
    """Maps the floor (x across, z away, in statures) to the picture (in frame heights).

    Attributes:
        aspect: The frame's width over its height.
        wall_y: Where the floor meets the back wall.
        far_scale: The height on the picture of one stature at the wall.
        near_scale: The same at the frame's bottom edge.
    """

    aspect: float
    wall_y: float
    far_scale: float
    near_scale: float

    @property
    def wall_z(self) -> float:
        return FOCAL_LENGTH / self.far_scale

    @property
    def bottom_z(self) -> float:
        return FOCAL_LENGTH / self.near_scale

    @property
    def _scale_per_y(self) -> float:
        return (self.near_scale - self.far_scale) / (1 - self.wall_y)

    def project(self, floor_xz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Floor points [..., 2] as picture points [..., 2], and the scale [...] at each."""
        scale = FOCAL_LENGTH / floor_xz[..., 1]
        x = self.aspect / 2 + floor_xz[..., 0] * scale
        y = self.wall_y + (scale - self.far_scale) / self._scale_per_y
        return np.stack([x, y], axis=-1), scale

    def half_width(self, z: float) -> float:
        """How far the floor is seen to either side at this depth."""
        return self.aspect / 2 * z / FOCAL_LENGTH

    def z_under_frame(self, height: float) -> float:
        """The depth at which something this tall just sinks under the frame's bottom edge."""
        return self.bottom_z * (1 - height * self._scale_per_y)


def random_camera(rng: np.random.Generator, aspect: float) -> Camera:
    return Camera(
        aspect=aspect,
        wall_y=rng.uniform(0.2, 0.32),
        far_scale=rng.uniform(0.115, 0.135),
        near_scale=rng.uniform(0.225, 0.26),
    )
