"""A place with its camera, and the picture of a crowd in it."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np

from lstn_jax.data.generated.background import draw_background
from lstn_jax.data.generated.camera import Camera, random_camera
from lstn_jax.data.generated.figures import Outfits, figure_outlines, head_centres_xy
from lstn_jax.data.generated.props import Prop, random_props
from lstn_jax.data.generated.shapes import capsules, fill, paint, to_fixed_point
from lstn_jax.data.generated.walkers import Poses

_SHADOW_MAP_HEIGHT = 96  # Shadows are soft, so they are drawn small and enlarged.
_NOISE_OFFSETS = 2**16


@dataclass(frozen=True, eq=False)
class Scene:
    frame_hw: tuple[int, int]
    camera: Camera
    props: list[Prop]  # From far to near.
    background_seed: int
    shadow_xy: np.ndarray  # From the feet to the shadow's tip, in statures.
    shadow_light: float  # The share of light left in a shadow.
    exposure: float
    noise_gain: float

    def shows_heads(self, poses: Poses) -> np.ndarray:
        """Bool [N]: whose head's centre is in the frame and behind no prop."""
        heads_xy = head_centres_xy(poses)
        shown = np.all((heads_xy >= 0) & (heads_xy < [self.camera.aspect, 1]), axis=1)
        for prop in self.props:
            shown &= ~prop.hides(heads_xy, poses.feet_xy[:, 1])
        return shown

    def draw(self, poses: Poses, outfits: Outfits, *, noise_seed: int) -> np.ndarray:
        """Uint8 RGB [H, W, 3] of one frame's poses, which come from far to near."""
        canvas = self._shadowed_background(poses)
        outlines = to_fixed_point(figure_outlines(poses, outfits), canvas)
        colours = outfits.part_rgb[poses.person]
        cuts = np.searchsorted(poses.feet_xy[:, 1], [prop.base_xy[1] for prop in self.props])
        for layer, rows in enumerate(map(slice, [0, *cuts], [*cuts, None])):
            parts = outlines[rows].reshape(-1, *outlines.shape[2:])
            fill(canvas, parts, colours[rows].reshape(-1, 3).tolist())
            if layer < len(self.props):
                paint(canvas, self.props[layer].shapes)
        frame = cv2.resize(canvas, self.frame_hw[::-1], interpolation=cv2.INTER_AREA)
        offset = np.random.default_rng([self.background_seed, noise_seed]).integers(_NOISE_OFFSETS)
        noise = _noise(frame.size)[offset : offset + frame.size].reshape(frame.shape)
        return cv2.addWeighted(frame, self.exposure, noise, self.noise_gain, -128 * self.noise_gain)

    def _shadowed_background(self, poses: Poses) -> np.ndarray:
        bases_xy = np.concatenate([poses.feet_xy, [prop.base_xy for prop in self.props]])
        heights = np.concatenate([poses.height, [1.4 * prop.scale for prop in self.props]])
        shadow_xy = capsules(np.array([0, 0, 0.12]), np.array([*self.shadow_xy, 0.12])) * [1, 0.4]
        map_width = max(1, round(_SHADOW_MAP_HEIGHT * self.camera.aspect))
        light = np.full((_SHADOW_MAP_HEIGHT, map_width, 3), 255, np.uint8)
        outlines = to_fixed_point(bases_xy[:, None] + heights[:, None, None] * shadow_xy, light)
        fill(light, outlines, [[255 * self.shadow_light] * 3] * len(outlines))
        background = _background(self)
        canvas = cv2.resize(cv2.GaussianBlur(light, (3, 3), 0), background.shape[1::-1])
        return cv2.multiply(background, canvas, dst=canvas, scale=1 / 255)


def random_scene(rng: np.random.Generator, frame_hw: tuple[int, int]) -> Scene:
    camera = random_camera(rng, aspect=frame_hw[1] / frame_hw[0])
    return Scene(
        frame_hw=frame_hw,
        camera=camera,
        props=random_props(rng, camera),
        background_seed=int(rng.integers(2**63)),
        shadow_xy=rng.uniform([-0.35, -0.05], [0.35, 0.25]),
        shadow_light=rng.uniform(0.68, 0.85),
        exposure=rng.uniform(0.88, 1.08),
        noise_gain=rng.uniform(0.03, 0.08),
    )


# Shared by all clips, so that a hundred in full HD hold 100 MB between them.
@functools.lru_cache(maxsize=16)
def _background(scene: Scene) -> np.ndarray:
    height, width = scene.frame_hw
    # OpenCV's smooth edges spill over by half a pixel, which would bloat small figures.
    oversampling = 2 if height < 480 else 1
    rng = np.random.default_rng(scene.background_seed)
    return draw_background(rng, scene.camera, (height * oversampling, width * oversampling))


@functools.lru_cache(maxsize=4)
def _noise(size: int) -> np.ndarray:
    """Frames take windows of this, as fresh noise would cost more than the drawing."""
    halves = np.random.default_rng(0).integers(32, 97, (2, size + _NOISE_OFFSETS), dtype=np.uint8)
    return halves[0] + halves[1]
