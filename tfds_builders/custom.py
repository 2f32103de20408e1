from pathlib import Path
from typing import Any

from lstn_jax.annotations.clip import Splits
from lstn_jax.annotations.own.folder import ROI_FILE, read_own
from lstn_jax.data.builder import FramePairs
from lstn_jax.labelling.region import ZonesRegion


class Builder(FramePairs):
    """Your own videos or images, with their labels. All of it is the training split."""

    name = "lstn_custom"
    VERSION = "1.0.0"
    HOMEPAGE = ""
    CITATION = ""

    @staticmethod
    def read_clips(folder: Path, *args: Any, **options: Any) -> Splits:
        roi_file = folder / ROI_FILE
        region = ZonesRegion(roi_file) if roi_file.is_file() else None
        return read_own(folder, region=region, **options)
