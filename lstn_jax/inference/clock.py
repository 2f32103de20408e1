"""The time of day at which a recorded frame was taken."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from lstn_jax.errors import InputError
from lstn_jax.video.sources import Images, Live, Source

DIRECTIVES = {
    **dict.fromkeys(("%y", "%m", "%d", "%H", "%I", "%M", "%S"), r"\d\d"),
    "%Y": r"\d{4}",
    "%j": r"\d{3}",
    "%f": r"\d{1,6}",
    "%b": r"[A-Za-z]{3}",
    "%p": r"[AaPp][Mm]",
    "%z": r"(?:Z|[+-]\d\d:?\d\d)",
}
EXAMPLE_PATTERN = "%Y%m%d_%H%M%S"


@dataclass(frozen=True)
class Clock:
    """When a source starts; or, for snapshots, when each was taken; or neither."""

    start: datetime | None = None
    snapshots: tuple[datetime, ...] = ()

    def timestamp(self, frame: int, time_s: float | None) -> datetime | None:
        if self.snapshots:
            return self.snapshots[frame]
        if self.start is None or time_s is None:
            return None
        return self.start + timedelta(seconds=round(time_s, 3))


def clock_for(source: Source, start: datetime | None, pattern: str | None) -> Clock:
    if isinstance(source, Live) or pattern is None:
        return Clock(start)
    if isinstance(source, Images):
        return Clock(snapshots=tuple(time_in_name(file, pattern) for file in source.files))
    return Clock(time_in_name(source.path, pattern))


def parse_start(text: str) -> datetime:
    try:
        return _with_offset(datetime.fromisoformat(text.strip()))
    except ValueError as error:
        raise InputError(
            f"--start is {text!r}. Write it like 2025-03-01T09:00 or 2025-03-01T09:00:00+01:00."
        ) from error


def time_in_name(path: Path, pattern: str) -> datetime:
    """Finds a `strptime` pattern in a file's name; with slashes, in its folders' names too."""
    parts = re.findall(r"%.|.", pattern)
    unknown = [part for part in parts if part.startswith("%") and part not in DIRECTIVES]
    directives = [part for part in parts if part in DIRECTIVES]
    dated = {"%Y", "%y"} & set(parts) and {"%d", "%j"} & set(parts)
    if unknown or not dated or len(set(directives)) < len(directives):
        raise InputError(
            f"--time_from_name is {pattern!r}. It must hold a whole date, like {EXAMPLE_PATTERN}, "
            f"and each of these at most once: {' '.join(DIRECTIVES)}."
        )
    name = "/".join(path.absolute().parts[-1 - pattern.count("/") :])
    expression = "".join(DIRECTIVES.get(part) or re.escape(part) for part in parts)
    for found in re.findall(rf"(?<!\d)(?=({expression})(?!\d))", name):
        try:
            return _with_offset(datetime.strptime(found, pattern))
        except ValueError:
            continue
    raise InputError(
        f"{path}: its name holds no time like {pattern!r}. Change --time_from_name: "
        f"{EXAMPLE_PATTERN} reads cam1_20250301_090000.mp4."
    )


def _with_offset(time: datetime) -> datetime:
    return time if time.tzinfo else time.astimezone()
