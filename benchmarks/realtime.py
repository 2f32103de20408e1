"""`lstn count` as it comes, on 1080p H.264 at 30 frames/s, beside decoding alone.

python -m benchmarks.realtime [--height=2160] [--seconds=3600]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import LSTN, alone, run_command

FPS, DRAWN = 30, 60  # The same two seconds repeat.
DECODE = """
import av, sys
video = av.open(sys.argv[1])
video.streams.video[0].codec_context.thread_type = "AUTO"
for _ in video.decode(): pass
"""


def write_video(path, height, seconds):
    import av

    from lstn_jax.data.generated import generate_clip

    clip = generate_clip(2, frames=DRAWN, frame_hw=(height, height * 16 // 9))
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "b": "4M"})
        encoder = stream.codec_context
        encoder.height, encoder.width = height, height * 16 // 9
        frames = (av.VideoFrame.from_ndarray(f, "rgb24") for f in clip.frames.read(range(DRAWN)))
        packets = [packet for frame in frames for packet in stream.encode(frame)] + stream.encode()
        for start in range(0, seconds * FPS, DRAWN):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.stream, copy.time_base = stream, packet.time_base
                copy.pts, copy.dts = packet.pts + start, packet.dts + start
                copy.is_keyframe = packet.is_keyframe
                container.mux(copy)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--height", type=int, default=1080)
    parser.add_argument("--seconds", type=int, default=100)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        video = Path(scratch) / "camera.mp4"
        alone(write_video, video, args.height, args.seconds)
        first = [*LSTN, "count", video, "--duration=0.01"]
        run_command(first)  # Fills the cache of compiled code.
        print(f"one frame, start to exit: {run_command(first).seconds:.1f} s")
        commands = {"decoding": [sys.executable, "-c", DECODE, video], "count": first[:-1]}
        for name, command in commands.items():
            usage = run_command(command)
            print(
                f"{name}: {args.seconds / usage.seconds:.1f} x real time, {usage.peak_mib:.0f} MiB"
            )


if __name__ == "__main__":
    main()
