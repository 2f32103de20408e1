"""A generated crowd as a `Clip`."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lstn_jax.annotations.clip import Clip
from lstn_jax.data.generated.figures import HEAD_RADIUS, Outfits, head_centres_xy, random_outfits
from lstn_jax.data.generated.scene import Scene, random_scene
from lstn_jax.data.generated.walkers import Poses, simulate
from lstn_jax.errors import InputError


@dataclass(frozen=True, eq=False)
class GeneratedFrames:
    """Frames that are drawn when they are read."""

    length: int
    scene: Scene
    poses: Poses
    outfits: Outfits

    def read(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        for index in indices:
            if not 0 <= index < self.length:
                raise IndexError(f"There is no frame {index} in a clip of {self.length}.")
            yield self.scene.draw(self.poses.in_frame(index), self.outfits, noise_seed=index)

    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.length, self.scene.frame_hw)).encode())
        digest.update(self.poses.feet_xy.tobytes())
        digest.update(next(self.read([0])).tobytes())  # Follows the drawing code.
        return digest.hexdigest()

    def labelled_heads_xyr(self) -> list[np.ndarray]:
        """For each frame, float [N, 3]: the centre and radius in pixels of each head in sight."""
        shown = self.poses[self.scene.shows_heads(self.poses)]
        heads_xyr = np.column_stack([head_centres_xy(shown), HEAD_RADIUS * shown.height])
        frame_starts = np.searchsorted(shown.frame, np.arange(1, self.length))
        return np.split(heads_xyr * self.scene.frame_hw[0], frame_starts)


def generate_frames(seed: int, *, frames: int, frame_hw: tuple[int, int]) -> GeneratedFrames:
    height, width = frame_hw
    if seed < 0:
        raise InputError(f"The seed of a generated clip is {seed}. It must be 0 or more.")
    if min(frames, height, width) < 1:
        raise InputError(
            f"Cannot generate {frames} frames of height {height} and width {width}. "
            "Each must be 1 or more."
        )
    scene_rng, motion_rng, outfit_rng = np.random.default_rng(seed).spawn(3)
    scene = random_scene(scene_rng, (height, width))
    props_xz = np.array([prop.floor_xz for prop in scene.props])
    poses = simulate(motion_rng, scene.camera, props_xz, frames)
    outfits = random_outfits(outfit_rng, people=poses.person.max(initial=0) + 1)
    return GeneratedFrames(frames, scene, poses, outfits)


def generate_clip(seed: int, *, frames: int, frame_hw: tuple[int, int]) -> Clip:
    """A fixed camera's view of about 3 to 45 people; each seed has its own place and crowd.

    Every frame is labelled. A head counts when its centre is in the frame and not behind scenery,
    even if another person hides it. Nothing is drawn until a frame is read.
    """
    pictures = generate_frames(seed, frames=frames, frame_hw=frame_hw)
    heads_xy = {index: xyr[:, :2] for index, xyr in enumerate(pictures.labelled_heads_xyr())}
    return Clip(name=f"generated-{seed}", frames=pictures, heads_xy=heads_xy)
