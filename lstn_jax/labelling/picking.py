"""Choosing frames that differ as much as they can."""

import numpy as np

# The columns of `traits`, and the extremes that are taken first.
COUNT, BRIGHTNESS, DOUBT, POSITION = range(4)
EXTREMES = (
    ("busiest", COUNT, np.argmax),
    ("emptiest", COUNT, np.argmin),
    ("least certain", DOUBT, np.argmax),
    ("darkest", BRIGHTNESS, np.argmin),
    ("lightest", BRIGHTNESS, np.argmax),
)


def pick_varied(traits: np.ndarray, wanted: int) -> dict[int, str]:
    """Rows of [N, 4] traits, each with its reason: the extremes, then the least like the rest."""
    picked: dict[int, str] = {}
    for reason, column, extreme in EXTREMES:
        if len(picked) < wanted and np.ptp(traits[:, column]) > 0:
            picked.setdefault(int(extreme(traits[:, column])), reason)
    spread = traits.std(axis=0)
    scaled = traits / np.where(spread > 0, spread, 1)
    distances = np.linalg.norm(scaled[:, None] - scaled, axis=-1)
    while len(picked) < min(wanted, len(traits)):
        to_nearest = distances[:, list(picked)].min(axis=1, initial=np.inf)
        to_nearest[list(picked)] = -1
        picked[int(to_nearest.argmax())] = "unlike the others"
    return picked
