"""Finding a dataset's files."""

from collections.abc import Sequence
from pathlib import Path

from lstn_jax.annotations.clip import ImageFiles
from lstn_jax.errors import InputError


def find_once(folder: Path, *patterns: str) -> Path:
    """The one match in a folder or up to two levels below it, the nearest level first."""
    for above in ("", "*/", "*/*/"):
        found = sorted(
            path
            for pattern in patterns
            for path in folder.glob(above + pattern)
            if "__MACOSX" not in path.parts
        )
        if len(found) > 1:
            raise InputError(
                f"{folder}: holds both {found[0]} and {found[1]}. Point --data at one of them."
            )
        if found:
            return found[0]
    raise DatasetNotFound(f"{folder}: {patterns[0]} is missing from it.")


class DatasetNotFound(InputError):
    """The builder adds where to get the dataset."""


def existing_frames(paths: Sequence[Path]) -> ImageFiles:
    missing = [path for path in paths if not path.is_file()]
    if missing:
        others = f", as are {len(missing) - 1} more" if len(missing) > 1 else ""
        raise InputError(
            f"{missing[0]}: this labelled frame is missing{others}. Unpack the dataset again."
        )
    return ImageFiles(paths)
