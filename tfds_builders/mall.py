from lstn_jax.annotations.mall import read_mall
from lstn_jax.data.builder import FramePairs


class Builder(FramePairs):
    """Mall: 2,000 frames from one camera, of which the first 800 train. For research only."""

    name = "lstn_mall"
    VERSION = "1.0.0"
    HOMEPAGE = "https://personal.ie.cuhk.edu.hk/~ccloy/downloads_mall_dataset.html"
    CITATION = (
        "K. Chen, C. C. Loy, S. Gong and T. Xiang. "
        "Feature Mining for Localised Crowd Counting. BMVC 2012."
    )
    read_clips = staticmethod(read_mall)
