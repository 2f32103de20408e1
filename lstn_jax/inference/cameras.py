"""Which recordings come from one camera."""

import re
from pathlib import PurePosixPath

YEAR, TWO, GAP = r"(?:19|20)\d\d", r"[0-3]\d", r"[-_./]?"
DATE = "|".join(
    (
        rf"{YEAR}{GAP}[01]\d{GAP}{TWO}",
        rf"{TWO}{GAP}{TWO}{GAP}{YEAR}(?!\d)",
        rf"\d\d[01]\d{TWO}(?=[-_T]?\d{{4}})",
    )
)
TIME = r"(?:[-_./:T ]?\d\d){0,3}(?:[._]?\d{3}(?!\d))?(?:Z|[+-]\d\d:?\d\d)?"
DATE_AND_TIME = re.compile(rf"[-_. ]?(?<!\d)(?:{DATE}){TIME}")


def camera_of(source: str) -> str:
    """The source's name less its date, time and suffix: `cam1_20250301_0900.mp4` gives `cam1`."""
    if not DATE_AND_TIME.search(source):
        return source
    rest = PurePosixPath(DATE_AND_TIME.sub("", re.sub(r"\.[A-Za-z]\w{1,4}$", "", source)))
    return "/".join(filter(None, (part.strip("-_. /") for part in rest.parts))) or "camera"
