"""How people look: an outfit and a pose become a stack of capsules."""

from dataclasses import dataclass

import numpy as np

from lstn_jax.data.generated.shapes import capsules
from lstn_jax.data.generated.walkers import Poses

# In the person's own heights.
HEAD_RADIUS = 0.082
_HEAD_UP = 0.91

_SKINS = np.array([[240, 200, 172], [222, 172, 134], [186, 132, 94], [140, 94, 64], [98, 66, 48]])
_HAIRS = np.array(
    [[22, 20, 22], [36, 28, 26], [62, 42, 30], [104, 62, 34], [190, 156, 92], [172, 170, 168]]
)
_TOPS = np.array(
    [
        [[196, 58, 54], [228, 140, 52], [230, 200, 84], [70, 138, 92], [52, 140, 156]],
        [[58, 102, 178], [40, 54, 96], [124, 80, 150], [222, 138, 160], [120, 44, 56]],
        [[232, 232, 228], [140, 144, 150], [44, 44, 50], [176, 150, 112], [146, 184, 220]],
    ]
).reshape(-1, 3)
_TROUSERS = np.array([[34, 34, 40], [42, 56, 92], [72, 100, 144], [92, 92, 98], [168, 146, 110]])
_SHOES = np.array([[26, 24, 24], [70, 48, 34], [225, 225, 222]])


@dataclass(frozen=True, eq=False)
class Outfits:
    """One row for each person."""

    part_rgb: np.ndarray  # [N, parts, 3], in the order of `figure_outlines`
    build: np.ndarray
    hair_length: np.ndarray


def random_outfits(rng: np.random.Generator, people: int) -> Outfits:
    # One draw, row by row, so that a person's looks do not depend on how many come after.
    dice = iter(rng.random((people, 9)).T)
    skin, hair, top, trousers, shoes = (
        palette[(next(dice) * len(palette)).astype(int)]
        for palette in (_SKINS, _HAIRS, _TOPS, _TROUSERS, _SHOES)
    )
    top = top * (0.8 + 0.25 * next(dice)[:, None])
    forearm = np.where(next(dice)[:, None] < 0.4, skin, top * 0.85)
    far_limbs = [top * 0.7, forearm * 0.8, trousers * 0.8, shoes * 0.8]
    near_limbs_and_torso = [trousers, shoes, top, top * 0.85, forearm]
    return Outfits(
        part_rgb=np.stack([*far_limbs, *near_limbs_and_torso, hair, skin], axis=1),
        build=0.88 + 0.3 * next(dice),
        hair_length=np.maximum(0, 0.2 * next(dice) - 0.12),
    )


def head_centres_xy(poses: Poses) -> np.ndarray:
    return poses.feet_xy - poses.height[:, None] * [0, _HEAD_UP]


def figure_outlines(poses: Poses, outfits: Outfits) -> np.ndarray:
    """[N, parts, V, 2] in frame heights, each figure's parts from back to front."""
    build, hair_length = outfits.build[poses.person], outfits.hair_length[poses.person]
    across, away = poses.heading_xz.T
    swing, zero = poses.swing, np.zeros_like(poses.swing)
    # Seen from above, a step away from the camera also moves up the picture.
    ahead_xyr = np.stack([across, -0.35 * away, zero], axis=-1)
    # Never quite in profile, or one arm and one leg would hide the others.
    near_x = np.where(across * away < 0, -1, 1) * (0.55 + 0.45 * np.abs(away)) * build
    near_xyr = np.stack([near_x, 0.15 * np.abs(across), zero], axis=-1)

    def joint(
        up: float | np.ndarray, radius: float | np.ndarray, near: float, ahead: np.ndarray
    ) -> np.ndarray:
        upright_xyr = np.empty_like(near_xyr)
        upright_xyr[:, 0], upright_xyr[:, 1], upright_xyr[:, 2] = 0, -up, radius
        return upright_xyr + near * near_xyr + ahead[:, None] * ahead_xyr

    def arm(side: int) -> list[tuple[np.ndarray, np.ndarray]]:
        shoulder = joint(0.75, 0.03, 0.105 * side, zero)
        elbow = joint(0.6, 0.025, 0.135 * side, -0.06 * side * swing)
        hand = joint(0.46, 0.018, 0.135 * side, 0.03 - 0.12 * side * swing)
        return [(shoulder, elbow), (elbow, hand)]

    def leg(side: int) -> list[tuple[np.ndarray, np.ndarray]]:
        hip = joint(0.47, 0.048 * build, 0.045 * side, zero)
        ankle = joint(0.04, 0.024, 0.06 * side, 0.16 * side * swing)
        heel = joint(0.018, 0.018, 0.06 * side, 0.16 * side * swing)
        return [(hip, ankle), (heel, heel + 0.05 * ahead_xyr)]

    torso = joint(0.72, 0.095 * build, 0, zero), joint(0.53, 0.082 * build, 0, zero)
    crown = joint(_HEAD_UP, HEAD_RADIUS, 0, zero)
    hair = crown, joint(_HEAD_UP - 0.005 - hair_length, 0.9 * HEAD_RADIUS, 0, -0.4 * hair_length)
    # The face shrinks to a cheek as the person turns away.
    face_radius = HEAD_RADIUS * np.minimum(0.66, 0.62 - 0.4 * away)
    face_ahead = (HEAD_RADIUS - face_radius) * (away > -0.7)
    face = (
        joint(_HEAD_UP - 0.014, face_radius, 0, face_ahead),
        joint(_HEAD_UP - 0.045, 0.8 * face_radius, 0, face_ahead),
    )

    parts = np.array([*arm(-1), *leg(-1), *leg(1), torso, *arm(1), hair, face])  # [parts, 2, N, 3]
    outlines_xy = capsules(*parts.transpose(1, 2, 0, 3))
    return poses.feet_xy[:, None, None] + poses.height[:, None, None, None] * outlines_xy
