from lstn_jax.annotations.fdst import read_fdst
from lstn_jax.data.builder import FramePairs


class Builder(FramePairs):
    """Fudan-ShanghaiTech: 100 videos of 150 frames from 13 scenes, of which 60 videos train."""

    name = "lstn_fdst"
    VERSION = "1.0.0"
    HOMEPAGE = "https://github.com/sweetyy83/Lstn_fdst_dataset"
    CITATION = (
        "Y. Fang, B. Zhan, W. Cai, S. Gao and B. Hu. "
        "Locality-constrained Spatial Transformer Network for Video Crowd Counting. ICME 2019."
    )
    read_clips = staticmethod(read_fdst)
