"""Turn counts into one HTML page: occupancy by hour, day and zone, peaks and gaps."""

import argparse
import re

from lstn_jax.cli.dataset_flags import user_path
from lstn_jax.cli.output_paths import check_outputs
from lstn_jax.errors import InputError
from lstn_jax.files import written_whole

EXAMPLE = "lstn report march.csv --zones=zones.json --out=march.html"
UNITS_S = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "counts", nargs="+", type=user_path, metavar="COUNTS.csv", help="from `lstn count`"
    )
    parser.add_argument(
        "--out", required=True, type=user_path, metavar="FILE.html", help="the page to write"
    )
    parser.add_argument(
        "--per",
        type=_seconds,
        default="1h",
        metavar="LENGTH",
        help="the chart's period: 30s, 15min, 1h, 1d and the like (default: 1h)",
    )
    parser.add_argument(
        "--zones", type=user_path, metavar="FILE", help="for the zones' capacities and areas"
    )


def _seconds(text: str) -> int:
    found = re.fullmatch(r"([1-9]\d{0,3}) ?([a-z]+)", text.strip().lower())
    if not found or found[2] not in UNITS_S:
        raise argparse.ArgumentTypeError(f"{text!r} is not a length like 30s, 15min, 1h or 1d")
    return int(found[1]) * UNITS_S[found[2]]


def run(args: argparse.Namespace) -> None:
    from absl import logging

    from lstn_jax.inference.occupancy import read_records
    from lstn_jax.inference.report import report_page
    from lstn_jax.inference.zones_file import read_zones

    check_outputs({"--out": args.out}, [*args.counts, args.zones] if args.zones else args.counts)
    # Also keeps `--out *.csv` from replacing the first of them.
    if args.out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{args.out}: --out writes a .html file. End its name so.")
    zones = read_zones(args.zones) if args.zones else []
    records = read_records(args.counts)
    if not zones and any(len(record.counts) > 1 for record in records):
        logging.info("For time over capacity and people per m², add --zones.")
    with written_whole(args.out) as draft:
        draft.write_text(report_page(records, zones, args.per), encoding="utf-8")
    print(f"Wrote {args.out}.")
