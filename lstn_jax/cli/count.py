"""Count the people in each frame of videos, images, folders, streams or cameras."""

import argparse
import contextlib
import io
import math
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from absl import logging
from tqdm import tqdm

from lstn_jax.cli.dataset_flags import user_path
from lstn_jax.cli.output_paths import check_outputs
from lstn_jax.errors import InputError

if TYPE_CHECKING:
    from lstn_jax.inference.job import Counted, Job
    from lstn_jax.inference.outputs import Output
    from lstn_jax.inference.zones import Zone
    from lstn_jax.video.sources import Source

EXAMPLE = "lstn count lobby.mp4 --csv=counts.csv --overlay=overlay.mp4"
INCOMPLETE = 3

# The flag, its kind of file, and its help.
OUTPUTS = (
    ("csv", ".csv", "the counts (default: standard output)"),
    ("overlay", ".mp4", "the video with its heat map, zones and count"),
    ("plot", ".png", "the count over time"),
    ("dwell", ".png", "where people spent their time"),
    ("heads", ".csv", "an estimate of each head's position"),
)


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a video, an image, a folder of either, a URL, or camera:0; NAME=SOURCE names it",
    )
    parser.add_argument(
        "--model", default="fast", help="fast (the default), large, or a run's folder"
    )
    parser.add_argument("--zones", type=user_path, metavar="FILE", help="count in these too")

    files = parser.add_argument_group("what to write")
    for name, suffix, help_text in OUTPUTS:
        files.add_argument(f"--{name}", type=user_path, metavar=f"FILE{suffix}", help=help_text)
    existing = files.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="add what --csv still lacks")
    existing.add_argument("--overwrite", action="store_true", help="replace files that exist")

    frames = parser.add_argument_group("which frames")
    rate = frames.add_mutually_exclusive_group()
    rate.add_argument(
        "--every_frame", action="store_true", help="run the network on each frame, unsteadied"
    )
    rate.add_argument("--every", type=_positive, metavar="SECONDS", help="one frame this often")
    frames.add_argument(
        "--duration", type=_positive, metavar="SECONDS", help="stop this far into each source"
    )

    times = parser.add_argument_group("clock times (local, unless they have an offset)")
    clock = times.add_mutually_exclusive_group()
    clock.add_argument("--start", metavar="TIME", help="of the first frame: 2025-03-01T09:00")
    clock.add_argument(
        "--time_from_name", metavar="PATTERN", help="in each file's name: %%Y%%m%%d_%%H%%M%%S"
    )
    times.add_argument("--fps", type=_positive, help="the frame rate of a folder of frames")


def _positive(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0.001 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0.001 up")


def run(args: argparse.Namespace) -> int:
    from lstn_jax.inference.summary import SourceSummary

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # As in a file, whatever the locale.
    job = _job(args)

    from lstn_jax.inference.outputs import feed_outputs

    summaries: dict[str, SourceSummary] = {}

    def summarised(counted: "Counted") -> "Counted":
        name = counted.row.source
        if name not in summaries:
            summaries[name] = SourceSummary(name, [placed.zone for placed in counted.zones])
        summaries[name].add(counted.row)
        return counted

    # A service manager stops a live count with SIGTERM, and its files must be finished too.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with contextlib.closing(job.run()) as frames:
            hidden = None if args.csv or not sys.stdout.isatty() else True
            progress = tqdm(frames, "Counting", unit=" frames", leave=False, disable=hidden)
            feed_outputs(map(summarised, progress), _outputs(args, job.zones))
    finally:
        signal.signal(signal.SIGTERM, before)
        for summary in summaries.values():
            print(*summary.lines(), sep="\n", file=sys.stdout if args.csv else sys.stderr)
    if not job.damaged:
        return 0
    return INCOMPLETE if summaries or job.done else 2


def _job(args: argparse.Namespace) -> "Job":
    """Finds mistakes in the flags before the slow import of JAX."""
    from lstn_jax.inference.clock import clock_for, parse_start
    from lstn_jax.inference.counts_csv import prepare_to_resume
    from lstn_jax.inference.zones_file import read_zones
    from lstn_jax.video.sources import files_of, find_sources

    sources = find_sources(args.sources, args.fps)
    zones = read_zones(args.zones) if args.zones else []
    _check_sources(args, sources, zones)
    start = None if args.start is None else parse_start(args.start)
    clocks = {source.name: clock_for(source, start, args.time_from_name) for source in sources}
    paths = _output_paths(args, sources)
    inputs = [file for source in sources for file in files_of(source)]
    check_outputs(paths, [*inputs, args.zones] if args.zones else inputs)
    for path in paths.values():
        if path.is_file() and not (args.overwrite or args.resume):
            resume = ", --resume to add to it" if path == args.csv else ""
            raise InputError(f"{path}: exists. Use --overwrite to replace it{resume}, or move it.")

    from lstn_jax.inference.counter import CrowdCounter
    from lstn_jax.inference.job import Job
    from lstn_jax.models.saved import find_model

    check_outputs(paths, find_model(args.model).iterdir())
    counter = CrowdCounter.load(args.model)
    if (roi := counter.model.roi) is not None and not roi.all():
        message = "This model counts only in its region of interest, %.0f%% of the frame."
        logging.warning(message, 100 * roi.mean())
    return Job(
        counter,
        sources,
        clocks,
        zones,
        done=prepare_to_resume(args.csv, [zone.name for zone in zones]) if args.resume else {},
        every_frame=args.every_frame,
        every_s=args.every,
        until_s=args.duration or math.inf,
        pictures=bool(args.overlay or args.dwell),
    )


def _check_sources(
    args: argparse.Namespace, sources: Sequence["Source"], zones: Sequence["Zone"]
) -> None:
    from lstn_jax.video.sources import Images

    for source in sources:
        if isinstance(source, Images) and not source.fps:
            for flag in ("every", "duration", "start"):
                if getattr(args, flag):
                    raise InputError(f"{source.path}: has no frame rate for --{flag}. Add --fps.")
    if args.start and len(sources) > len(args.sources):
        raise InputError(
            "--start would give every video of a folder the same start. Use --time_from_name."
        )
    for zone in zones:
        if not any(zone.applies_to(source.name) for source in sources):
            message = "%s: zone %s is for the sources %r, and none is called so (the first is %s)."
            logging.warning(message, zone.file, zone.name, zone.sources, sources[0].name)


def _output_paths(args: argparse.Namespace, sources: Sequence["Source"]) -> dict[str, Path]:
    paths = {}
    for name, suffix, _ in OUTPUTS:
        if (path := getattr(args, name)) is None:
            continue
        paths[f"--{name}"] = path
        if args.resume and name != "csv":
            raise InputError(f"--{name} would cover only a part of a resumed count. Leave it out.")
        if name in ("overlay", "dwell") and len(sources) > 1:
            raise InputError(f"--{name} shows one source, and there are {len(sources)}. Give one.")
        if suffix != ".csv" and path.suffix.lower() != suffix:
            raise InputError(f"{path}: --{name} writes a {suffix} file. End its name so.")
    if args.resume and not args.csv:
        raise InputError("--resume adds to a file. Name it with --csv.")
    return paths


def _outputs(args: argparse.Namespace, zones: Sequence["Zone"]) -> list["Output"]:
    from lstn_jax.inference.outputs import counts_output, heads_output

    outputs: list[Output] = [
        counts_output(args.csv, [zone.name for zone in zones], append=args.resume)
    ]
    if args.heads:
        outputs.append(heads_output(args.heads))
    if args.overlay:
        from lstn_jax.inference.overlay import overlay_output

        outputs.append(overlay_output(args.overlay, args.every))
    if args.plot or args.dwell:
        from lstn_jax.inference.charts import dwell_output, plot_output

        outputs += [plot_output(args.plot, zones)] if args.plot else []
        outputs += [dwell_output(args.dwell)] if args.dwell else []
    return outputs
