"""Small videos in which a person is a white square of one cell, so that counts are known."""

from fractions import Fraction

import av
import numpy as np

HW = (48, 64)


def scene(people, seed=0, size_hw=HW):
    """A dim, noisy ramp. People fill cells along its rows, starting at the third."""
    noise = np.random.default_rng(seed).integers(0, 5, (*HW, 1))
    frame = (np.linspace(20, 120, HW[1])[:, None] + noise).repeat(3, axis=2).astype(np.uint8)
    for person in range(people):
        row, column = divmod(16 + person, 8)
        frame[8 * row : 8 * row + 8, 8 * column : 8 * column + 8] = 255
    return frame.repeat(size_hw[0] // HW[0], axis=0).repeat(size_hw[1] // HW[1], axis=1)


def white_squares(frames):
    """Stands in for the network."""
    batch, height, width, _ = frames.shape
    white = frames[..., 1].reshape(batch, height // 8, 8, width // 8, 8) > 190
    return white.mean(axis=(2, 4), dtype=np.float32)


def people_in(rgb):
    return round(float((rgb[..., 1] > 190).sum() / 64))


def crowd(length):
    """Frame i holds i % 13 people."""
    return [scene(index % 13, seed=index) for index in range(length)]


def write_video(path, frames, *, fps=10, times_ms=None, codec="libx264", prepare=None, **options):
    flags = {"movflags": "faststart"} if str(path).endswith(".mp4") else {}
    quality = {"libx264": {"crf": "12", "g": "10", "sc_threshold": "0"}}.get(codec, {})
    with av.open(str(path), "w", container_options=flags) as container:
        stream = container.add_stream(codec, fps, options=quality | options)
        encoder = stream.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        odd = encoder.height % 2 or encoder.width % 2
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv444p" if odd else "yuv420p"
        encoder.time_base = Fraction(1, 1000 if times_ms else fps)
        if prepare:
            prepare(stream)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = times_ms[index] if times_ms else index, encoder.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
