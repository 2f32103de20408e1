"""The one image decoder."""

import io
from pathlib import Path

import numpy as np
from natsort import natsorted
from PIL import Image, ImageOps

from lstn_jax.errors import InputError

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})


def list_images(folder: Path) -> list[Path]:
    """The images in a folder in natural order, less hidden files such as macOS's `._*`."""
    return natsorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    )


def read_image(source: Path | bytes) -> np.ndarray:
    """An image file, or its bytes, as displayed: uint8 RGB [H, W, 3]."""
    try:
        with Image.open(io.BytesIO(source) if isinstance(source, bytes) else source) as image:
            ImageOps.exif_transpose(image, in_place=True)
            return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    except (OSError, SyntaxError) as error:
        name = "image" if isinstance(source, bytes) else source
        raise InputError(
            f"{name}: cannot be read as an image ({error}). Replace it with a whole copy."
        ) from error
