"""Writing an MP4 that browsers play."""

import contextlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from lstn_jax.files import written_whole
from lstn_jax.ops.preprocessing import Size

TICK = Fraction(1, 90_000)


@contextlib.contextmanager
def video_writer(path: Path, size_hw: Size) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yields `write(rgb, time_s)`. The sides must be even."""
    flags = {"movflags": "+faststart"}
    with written_whole(path) as draft, av.open(draft, "w", "mp4", container_options=flags) as mp4:
        # B-frames would put the stated length out at a variable frame rate.
        stream = mp4.add_stream("libx264", options={"preset": "veryfast", "bf": "0"})
        encoder = stream.codec_context
        encoder.height, encoder.width = size_hw
        encoder.pix_fmt, encoder.time_base = "yuv420p", TICK
        last_pts = -1

        def write(rgb: np.ndarray, time_s: float) -> None:
            nonlocal last_pts
            frame = av.VideoFrame.from_ndarray(rgb, "rgb24")
            frame.pts = last_pts = max(last_pts + 1, round(time_s / TICK))
            frame.time_base = TICK
            mp4.mux(stream.encode(frame))

        yield write
        mp4.mux(stream.encode(None))
