"""Generated crowds: labelled video that needs no download.

Lengths on the picture are in frame heights until they are drawn, so a seed gives the same video at
every resolution of one shape. Lengths in the world are in statures: an average person is 1 tall.
"""

from lstn_jax.data.generated.clip import generate_clip
from lstn_jax.data.generated.walkers import FRAMES_PER_SECOND

__all__ = ["FRAMES_PER_SECOND", "generate_clip"]
