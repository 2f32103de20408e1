"""A source as frames that can be read by number."""

from lstn_jax.annotations.clip import Frames, ImageFiles
from lstn_jax.annotations.own.video_frames import VideoFrames
from lstn_jax.errors import InputError
from lstn_jax.video.sources import Images, Live, Source


def numbered_frames(source: Source) -> tuple[Frames, int]:
    """The frames, and how many there are."""
    if isinstance(source, Live):
        raise InputError(f"{source.name}: is live. Record some of it, and give the recording.")
    if isinstance(source, Images):
        return ImageFiles(source.files), len(source.files)
    video = VideoFrames(source.path)
    return video, video.length
