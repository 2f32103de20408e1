from lstn_jax.annotations.ucsd import read_ucsd
from lstn_jax.data.builder import FramePairs


class Builder(FramePairs):
    """UCSD: 2,000 grey frames of a walkway, of which 601 to 1,400 train. For research only."""

    name = "lstn_ucsd"
    VERSION = "1.0.0"
    HOMEPAGE = "http://www.svcl.ucsd.edu/projects/peoplecnt/"
    CITATION = (
        "A. B. Chan, Z.-S. J. Liang and N. Vasconcelos. Privacy Preserving Crowd Monitoring: "
        "Counting People without People Models or Tracking. CVPR 2008."
    )
    read_clips = staticmethod(read_ucsd)
