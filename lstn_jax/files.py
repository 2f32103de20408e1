"""Where files live, and how to write them whole or not at all."""

import contextlib
import errno
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def cache_folder() -> Path:
    """Holds only what can be made again: prepared data, downloads and compiled code."""
    return Path(os.environ.get("LSTN_CACHE") or platformdirs.user_cache_path("lstn-jax")).absolute()


def bundled_folder(name: str) -> Path:
    """`configs` or `tfds_builders`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


@contextlib.contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yields a draft path for a file or new folder. It becomes `path` if the block ends well."""
    if path.exists() and not path.is_file() and not path.is_dir():
        yield path  # A pipe or a device, such as /dev/stdout, is not ours to replace.
        return
    path = path.resolve()  # Nor is a link.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{os.getpid()}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        if error.errno in NO_ROOM:  # A failed write names no file, or only the draft.
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        _remove(draft)


def remove_drafts(path: Path) -> None:
    """Those that killed processes left. Only for the path's sole writer."""
    for draft in path.parent.glob(f".draft-*-{path.name}"):
        _remove(draft)


def _remove(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft)
    draft.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with written_whole(path) as draft:
        draft.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")
