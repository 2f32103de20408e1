from lstn_jax.annotations.shanghaitech import read_shanghaitech
from lstn_jax.data.builder import FramePairs


class Builder(FramePairs):
    """ShanghaiTech, part A or B: stills, so no frame has a next one. BSD 2-Clause."""

    name = "lstn_shanghaitech"
    VERSION = "1.0.0"
    HOMEPAGE = "https://github.com/desenzhou/ShanghaiTechDataset"
    CITATION = (
        "Y. Zhang, D. Zhou, S. Chen, S. Gao and Y. Ma. "
        "Single-Image Crowd Counting via Multi-Column Convolutional Neural Network. CVPR 2016."
    )
    read_clips = staticmethod(read_shanghaitech)
