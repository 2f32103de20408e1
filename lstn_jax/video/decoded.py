"""From FFmpeg's frames to pictures as a player displays them."""

from dataclasses import dataclass

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from lstn_jax.errors import InputError
from lstn_jax.ops.preprocessing import Size
from lstn_jax.video.frame import GLANCE_HW, DamagedSource
from lstn_jax.video.images import check_size


def video_stream(container: InputContainer, name: object) -> av.VideoStream:
    stream = container.streams.best("video")
    # FFmpeg shows a text file as a video of a terminal.
    if not isinstance(stream, av.VideoStream) or container.format.name == "tty":
        raise DamagedSource(f"{name}: has no video in it. Give a video, an image or a folder.")
    if stream.codec_context is None:
        raise DamagedSource(f"{name}: its codec is unknown to FFmpeg. Convert it to H.264.")
    try:
        check_size((stream.codec_context.height, stream.codec_context.width), name)
    except InputError as error:
        raise DamagedSource(str(error)) from None
    return stream


class Display:
    """What the pictures of one stream share. A converter is slow to set up, and for one thread."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self.to_rgb, self.to_glance = VideoReformatter(), VideoReformatter()


@dataclass(frozen=True, eq=False)
class DecodedPicture:
    decoded: av.VideoFrame
    display: Display

    @property
    def size_hw(self) -> Size:
        height, width = self.decoded.height, self._width
        return (width, height) if self._quarter_turns % 2 else (height, width)

    def rgb(self) -> np.ndarray:
        rgb = self.display.to_rgb.reformat(self.decoded, self._width, format="rgb24", threads=1)
        return np.ascontiguousarray(np.rot90(rgb.to_ndarray(), self._quarter_turns))

    def glance(self) -> np.ndarray:
        height, width = GLANCE_HW[::-1] if self._quarter_turns % 2 else GLANCE_HW
        grey = self.display.to_glance.reformat(
            self.decoded, width, height, "gray", interpolation="POINT", threads=1
        )
        return np.ascontiguousarray(np.rot90(grey.to_ndarray(), self._quarter_turns))

    @property
    def _width(self) -> int:
        return max(1, round(self.decoded.width * self.display.pixel_aspect))

    @property
    def _quarter_turns(self) -> int:
        return round(self.decoded.rotation / 90)
