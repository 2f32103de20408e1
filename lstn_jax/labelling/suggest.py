"""Frames that are worth labelling, written with a model's points filled in."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from lstn_jax.annotations.clip import Frames
from lstn_jax.annotations.own.nearby import keep_nearby
from lstn_jax.annotations.own.suggestions import DECIMALS, frame_name, suggested_stem
from lstn_jax.errors import InputError
from lstn_jax.files import written_whole
from lstn_jax.inference.counter import CrowdCounter, Result
from lstn_jax.inference.heads import head_positions
from lstn_jax.labelling.picking import pick_varied
from lstn_jax.labelling.recordings import numbered_frames
from lstn_jax.labelling.tool_files import Suggestion, write_labelme
from lstn_jax.video.images import to_jpeg
from lstn_jax.video.sources import Source

CANDIDATES_PER_FRAME, LEAST_CANDIDATES = 5, 100
JPEG_QUALITY = 95


@dataclass(frozen=True)
class _Candidate:
    name: str
    frames: Frames
    index: int


def suggest(
    sources: Sequence[Source], counter: CrowdCounter, folder: Path, wanted: int
) -> list[Suggestion]:
    """Adds images and LabelMe files to `folder`, and changes nothing that is there."""
    taken = {frame_name(path.stem) for path in folder.glob("*")}
    fresh = [candidate for candidate in _every_frame(sources) if candidate.name not in taken]
    if not fresh:
        raise InputError(f"{folder}: already has every frame of this source. Give another source.")
    most = min(len(fresh), max(LEAST_CANDIDATES, CANDIDATES_PER_FRAME * wanted))
    spaced = [fresh[order] for order in np.linspace(0, len(fresh) - 1, most).round().astype(int)]

    usable, traits = [], []
    pictures = tqdm(_pictures(spaced), "Looking", len(spaced), unit="frame", mininterval=1)
    for order, (candidate, pixels) in enumerate(zip(spaced, pictures, strict=True)):
        result = counter.count(pixels)
        if result.status != "blank":
            usable.append((candidate, result))
            traits.append((result.count, pixels.mean(), _doubt(counter, pixels, result), order))
    if not usable:
        raise InputError(f"{sources[0].name}: its frames are blank. Give a working camera's video.")

    picked = sorted(pick_varied(np.array(traits), wanted).items())
    pictures = _pictures([usable[row][0] for row, _ in picked])
    return [
        _write(folder, *usable[row], pixels, reason)
        for (row, reason), pixels in zip(picked, pictures, strict=True)
    ]


def _every_frame(sources: Sequence[Source]) -> Iterator[_Candidate]:
    names = set()
    for source in sources:
        frames, length = numbered_frames(source)
        name = re.sub(r"[^\w-]+", "_", source.name)
        if name in names:
            raise InputError(f"Two sources would be saved as {name}. Name each one: NAME=SOURCE.")
        names.add(name)
        yield from (_Candidate(f"{name}_{index:06}", frames, index) for index in range(length))


def _pictures(candidates: Sequence[_Candidate]) -> Iterator[np.ndarray]:
    for frames, group in itertools.groupby(candidates, lambda candidate: candidate.frames):
        yield from frames.read([candidate.index for candidate in group])


def _doubt(counter: CrowdCounter, pixels: np.ndarray, result: Result) -> float:
    """How far the model disagrees with itself about the mirrored frame, for a crowd of its size."""
    mirrored = counter.count(pixels[:, ::-1]).density[:, ::-1]
    # A region of interest is not mirrored with the frame, and leaves exact zeros.
    both = (mirrored != 0) & (result.density != 0)
    return float(np.abs(mirrored - result.density)[both].sum() / (result.count + 1))


def _write(
    folder: Path, candidate: _Candidate, result: Result, pixels: np.ndarray, reason: str
) -> Suggestion:
    heads_xy = head_positions(result.density, result.frame_hw).round(DECIMALS).tolist()
    image = folder / f"{suggested_stem(candidate.name, heads_xy)}.jpg"
    keep_nearby(candidate.frames, candidate.index, image, quality=JPEG_QUALITY)
    with written_whole(image) as draft:
        draft.write_bytes(to_jpeg(pixels, quality=JPEG_QUALITY))
    suggestion = Suggestion(image, result.frame_hw, heads_xy, reason)
    write_labelme(suggestion)
    return suggestion
