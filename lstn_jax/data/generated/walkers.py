"""Who is where in each frame."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from lstn_jax.data.generated.camera import Camera

FRAMES_PER_SECOND = 10

_WARM_UP_FRAMES = 20 * FRAMES_PER_SECOND  # The first frame finds people in mid-walk.
_STRIDE = 0.8  # Two steps, in statures.
_OUT_OF_SIGHT = 0.65  # Past a side of the frame, where neither a limb nor a shadow shows.
_PROP_CLEARANCE = 0.4
_ROUTE_ATTEMPTS = 8


@dataclass(frozen=True, eq=False)
class Poses:
    """One row for each person in each frame. Lengths are in frame heights."""

    frame: np.ndarray
    person: np.ndarray
    feet_xy: np.ndarray
    height: np.ndarray
    heading_xz: np.ndarray  # A unit vector on the floor.
    swing: np.ndarray  # Of the legs, -1 to 1; 0 when standing.

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def in_frame(self, index: int) -> Self:
        start, stop = np.searchsorted(self.frame, [index, index + 1])
        return self[start:stop]


def simulate(rng: np.random.Generator, camera: Camera, props_xz: np.ndarray, frames: int) -> Poses:
    """The poses in a clip, by frame and then from far to near. A longer clip starts the same."""
    level = 6 + 38 * rng.random() ** 1.3
    period_s, phase = rng.uniform(15, 40), rng.uniform(0, 2 * np.pi)
    walks: list[Poses] = []
    last_frames: list[int] = []
    for frame in range(-_WARM_UP_FRAMES, frames):
        wanted = level * (
            1 + 0.3 * np.sin(phase + 2 * np.pi * frame / FRAMES_PER_SECOND / period_s)
        )
        last_frames = [last for last in last_frames if last >= frame]
        # Gaps fill gradually: people who entered together would also leave together.
        if rng.random() < 0.1 * (wanted - len(last_frames)):
            walks.append(_walk(rng, camera, props_xz, person=len(walks), first_frame=frame))
            last_frames.append(int(walks[-1].frame[-1]))
    poses = Poses(*(np.concatenate([getattr(w, f.name) for w in walks]) for f in fields(Poses)))
    poses = poses[(poses.frame >= 0) & (poses.frame < frames)]
    return poses[np.lexsort((poses.feet_xy[:, 1], poses.frame))]


def _walk(
    rng: np.random.Generator, camera: Camera, props_xz: np.ndarray, *, person: int, first_frame: int
) -> Poses:
    """One person's way from edge to edge, perhaps with a stop."""
    start_xz, end_xz = _route(rng, camera, props_xz)
    length = float(np.hypot(*(end_xz - start_xz)))
    step = rng.uniform(0.5, 0.95) / FRAMES_PER_SECOND
    pace = np.ones(int(length / step) + 1)
    if rng.random() < 0.2:
        slowing = np.linspace(0.9, 0.1, 5)
        standing = np.zeros(int(rng.uniform(3, 20) * FRAMES_PER_SECOND))
        stop = int(rng.uniform(0.25, 0.75) * len(pace))
        pace = np.concatenate([pace[:stop], slowing, standing, slowing[::-1], pace[stop:]])
    progress = np.cumsum(pace) / pace.sum()
    heading_xz = (end_xz - start_xz) / length
    weave = rng.uniform(-0.12, 0.12) * np.sin(3 * np.pi * progress)
    sideways_xz = heading_xz[::-1] * [1, -1]
    floor_xz = start_xz + np.outer(progress * length, heading_xz) + np.outer(weave, sideways_xz)
    feet_xy, scale = camera.project(floor_xz)
    return Poses(
        frame=first_frame + np.arange(len(pace)),
        person=np.full(len(pace), person),
        feet_xy=feet_xy,
        height=scale * rng.uniform(0.88, 1.1),
        heading_xz=np.full((len(pace), 2), heading_xz),
        swing=pace * np.sin(2 * np.pi * progress * length / _STRIDE),
    )


def _route(rng: np.random.Generator, camera: Camera, props_xz: np.ndarray) -> np.ndarray:
    """Start and end [2, 2], out of sight past two different edges, and if possible past no prop."""
    for _ in range(_ROUTE_ATTEMPTS):
        side = 1 if rng.random() < 0.5 else -1
        ends = [_past_side(rng, camera, side), _past_side(rng, camera, -side)]
        if rng.random() < 0.3:
            z = camera.z_under_frame(1.2)
            ends[rng.integers(2)] = (rng.uniform(-1, 1) * camera.half_width(z), z)
        ends_xz = np.array(ends)
        along, to_props = ends_xz[1] - ends_xz[0], props_xz - ends_xz[0]
        distances = np.abs(to_props @ [along[1], -along[0]]) / np.hypot(*along)
        if np.all(distances > _PROP_CLEARANCE):
            break
    return ends_xz


def _past_side(rng: np.random.Generator, camera: Camera, side: int) -> tuple[float, float]:
    z = 1 / rng.uniform(1 / (camera.wall_z - 0.3), 1 / camera.bottom_z)  # Even over the picture.
    return side * (camera.half_width(z) + _OUT_OF_SIGHT), z
