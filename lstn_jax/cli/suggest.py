"""Pick varied frames to label, and fill in a model's points for you to correct.

Writes images with files that LabelMe and CVAT open. Once corrected, the folder is --data for
`lstn train --config=configs/custom.py`. Running it again adds frames and changes none.
"""

import argparse

from lstn_jax.cli.dataset_flags import user_path
from lstn_jax.errors import InputError

EXAMPLE = "lstn suggest lobby.mp4 --out=lobby_labels --model=large --frames=20"
MOST_FRAMES = 500


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="+", metavar="SOURCE", help="a video, or a folder of frames or of videos"
    )
    parser.add_argument(
        "--out", required=True, type=user_path, metavar="DIR", help="where the frames go"
    )
    parser.add_argument(
        "--frames", type=int, default=20, metavar="N", help="how many to pick (default: 20)"
    )
    parser.add_argument(
        "--model", default="fast", help="fast (the default), large, or a run's folder"
    )


def run(args: argparse.Namespace) -> None:
    if not 1 <= args.frames <= MOST_FRAMES:
        raise InputError(f"--frames is {args.frames}. It must be from 1 to {MOST_FRAMES}.")
    if args.out.is_file():
        raise InputError(f"{args.out}: is a file. Give --out a folder.")

    from lstn_jax.video.sources import Images, find_sources

    sources = find_sources(args.sources)
    for source in sources:
        if isinstance(source, Images) and source.path.resolve() == args.out.resolve():
            raise InputError(f"{args.out}: is the source itself. Give --out another folder.")

    from lstn_jax.annotations.own.suggestions import CONFIRMED
    from lstn_jax.inference.counter import CrowdCounter
    from lstn_jax.labelling.suggest import suggest
    from lstn_jax.labelling.tool_files import LABEL, write_cvat

    suggestions = suggest(sources, CrowdCounter.load(args.model), args.out, args.frames)
    for_cvat = write_cvat(suggestions, args.out)
    for each in suggestions:
        print(f"{each.image.name}  points: {len(each.heads_xy):<6}{each.reason}")
    print(
        f"\n{len(suggestions)} model-labelled frames are in {args.out}. Correct their points, or "
        f"mark them `{CONFIRMED}`: an untouched frame is not used.\n"
        f"  LabelMe  open {args.out}\n"
        f"  CVAT     make a task of the images, with the labels `{LABEL}` and `{CONFIRMED}`; "
        f"upload {for_cvat}; export into {args.out}\n"
        f"  then     lstn train --config=configs/custom.py --data={args.out}"
    )
