"""Write a generated crowd, to try things on with no data.

FILE.mp4 gets one video, with its heads in FILE.csv. With --fdst, a folder gets many videos, laid
out as FDST is published.
"""

import argparse

from lstn_jax.cli.dataset_flags import user_path
from lstn_jax.errors import InputError
from lstn_jax.files import written_whole

EXAMPLE = "lstn generate crowd.mp4 --height=720 --frames=300"
MOST_FRAMES, MOST_HEIGHT, MOST_VIDEOS = 100_000, 2160, 1000


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", type=user_path, metavar="FILE.mp4|DIR")
    parser.add_argument("--frames", type=int, default=150, help="in each video (default: 150)")
    parser.add_argument("--height", type=int, help="in pixels (default: 480, or 1080 with --fdst)")
    # The default is a scene that no config trains or tests on.
    parser.add_argument("--seed", type=int, default=3_000_000, help="picks the scene of an .mp4")
    parser.add_argument("--fdst", type=int, metavar="VIDEOS", help="FDST has 100; give at least 4")
    parser.add_argument("--overwrite", action="store_true", help="replace the video and its CSV")


def run(args: argparse.Namespace) -> None:
    if args.height is None:
        args.height = 480 if args.fdst is None else 1080
    limits = {"frames": (1, MOST_FRAMES), "height": (48, MOST_HEIGHT), "fdst": (4, MOST_VIDEOS)}
    for name, (least, most) in limits.items():
        if (value := getattr(args, name)) is not None and not least <= value <= most:
            raise InputError(f"--{name} is {value}. It must be from {least} to {most}.")
    if args.fdst:
        _write_folder(args)
    else:
        _write_video(args)


def _write_folder(args: argparse.Namespace) -> None:
    from lstn_jax.data.generated.fdst_layout import write_fdst

    if args.out.exists():
        raise InputError(f"{args.out}: exists already. Name a new folder.")
    sizes_hw = [(height, height * 16 // 9) for height in (args.height, args.height * 2 // 3)]
    with written_whole(args.out) as draft:
        heads = write_fdst(draft, videos=args.fdst, frames=args.frames, sizes_hw=sizes_hw)
    print(f"{args.out}: {args.fdst * args.frames} frames, {heads} heads")


def _write_video(args: argparse.Namespace) -> None:
    from lstn_jax.data.generated import FRAMES_PER_SECOND, generate_clip
    from lstn_jax.video.writer import video_writer

    if args.out.suffix.lower() != ".mp4":
        raise InputError(f"{args.out}: name an .mp4 file, or add --fdst=VIDEOS for a folder.")
    labels = args.out.with_suffix(".csv")
    for path in (args.out, labels):
        if path.exists() and not args.overwrite:
            raise InputError(f"{path}: exists already. Add --overwrite, or choose another name.")
    frame_hw = (args.height // 2 * 2, args.height * 2 // 3 * 2)  # 4:3, with even sides for H.264.
    clip = generate_clip(args.seed, frames=args.frames, frame_hw=frame_hw)
    with video_writer(args.out, frame_hw) as write:
        for index, frame in enumerate(clip.frames.read(range(args.frames))):
            write(frame, index / FRAMES_PER_SECOND)
    rows = ["frame,x,y"]
    for index, heads_xy in clip.heads_xy.items():
        rows += [f"{index},{x:.2f},{y:.2f}" for x, y in heads_xy] or [f"{index},,"]
    with written_whole(labels) as draft:
        draft.write_text("\n".join(rows) + "\n", encoding="utf-8")
    mean = sum(map(len, clip.heads_xy.values())) / args.frames
    print(f"{args.out}: {args.frames} frames, with a mean of {mean:.1f} people, listed in {labels}")
