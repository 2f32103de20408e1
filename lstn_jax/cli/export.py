"""Write a model as ONNX or StableHLO.

It takes uint8 RGB frames [batch, height, width, 3], and gives `count`, then `density`.
"""

import argparse
import re

from lstn_jax.cli.dataset_flags import user_path
from lstn_jax.errors import InputError
from lstn_jax.files import written_whole

EXAMPLE = "lstn export --model=runs/mall_fast --out=counter.onnx --size=1280x960"
LONGEST_SIDE = 8192


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", required=True, help="fast, large, or a run's folder")
    parser.add_argument("--out", required=True, type=user_path, metavar="FILE.onnx|FILE.stablehlo")
    parser.add_argument(
        "--size", required=True, metavar="WIDTHxHEIGHT", help="of the frames that you will give it"
    )


def run(args: argparse.Namespace) -> None:
    sides = re.fullmatch(
        r"\s*(\d{1,9})\s*[x\N{MULTIPLICATION SIGN}]\s*(\d{1,9})\s*", args.size.lower()
    )
    if not sides or not all(8 <= int(side) <= LONGEST_SIDE for side in sides.groups()):
        raise InputError(
            f"--size is {args.size!r}. Give WIDTHxHEIGHT, such as 640x480, each from 8 to "
            f"{LONGEST_SIDE}."
        )
    kind = args.out.suffix.lower()
    if kind not in (".onnx", ".stablehlo"):
        raise InputError(f"{args.out}: give a name that ends in .onnx or .stablehlo.")

    from lstn_jax.export.network import standalone_network, to_stablehlo
    from lstn_jax.export.onnx_graph import to_onnx
    from lstn_jax.models.saved import read_model

    size_hw = int(sides[2]), int(sides[1])
    network = standalone_network(read_model(args.model), size_hw)
    content = (to_onnx if kind == ".onnx" else to_stablehlo)(network, size_hw)
    with written_whole(args.out) as draft:
        draft.write_bytes(content)
    print(args.out)
