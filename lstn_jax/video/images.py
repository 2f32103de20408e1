"""The one image decoder, and the one JPEG encoder."""

import contextlib
import io
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted
from PIL import ExifTags, Image, ImageOps

from lstn_jax.errors import InputError
from lstn_jax.ops.preprocessing import Size

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
MAX_MEGAPIXELS = 80
TURNED = (5, 6, 7, 8)  # The EXIF orientations that swap height and width.


def list_images(folder: Path) -> list[Path]:
    """The images in a folder in natural order, less hidden files such as macOS's `._*`."""
    return natsorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
    )


def check_size(size_hw: Size, name: object) -> None:
    height, width = size_hw
    if height * width > MAX_MEGAPIXELS * 1e6:
        raise InputError(
            f"{name}: is {width}x{height}, over the limit of {MAX_MEGAPIXELS} megapixels. "
            "Scale it down."
        )


def read_image(source: Path | bytes) -> np.ndarray:
    """An image file, or its bytes, as displayed: uint8 RGB [H, W, 3]."""
    name = "image" if isinstance(source, bytes) else source
    with _opened(io.BytesIO(source) if isinstance(source, bytes) else source, name) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return to_rgb(image, name)


def image_size(path: Path) -> Size:
    """Its height and width as displayed."""
    with _opened(path, path) as image:
        # A PNG's own `getexif` decodes all of it, to look for tags behind the pixels.
        needless = image.format == "PNG" and b"eXIf" not in path.read_bytes()
        exif = Image.Image.getexif(image) if needless else image.getexif()
        orientation = exif.get(ExifTags.Base.Orientation)
        turned = orientation in TURNED and image.format != "TIFF"  # Pillow itself turns a TIFF.
        return (image.width, image.height) if turned else (image.height, image.width)


@contextlib.contextmanager
def _opened(file: Path | io.BytesIO, name: object) -> Iterator[Image.Image]:
    try:
        with Image.open(file) as image:
            check_size((image.height, image.width), name)
            yield image
    except Image.DecompressionBombError as error:
        raise InputError(
            f"{name}: is over the limit of {MAX_MEGAPIXELS} megapixels. Scale it down."
        ) from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(
            f"{name}: cannot be read as an image ({error}). Replace it with a whole copy."
        ) from error


def to_rgb(image: Image.Image, name: object) -> np.ndarray:
    """Uint8 RGB [H, W, 3]. What is transparent becomes white."""
    if image.mode in ("I", "F"):
        raise InputError(f"{name}: has 32-bit pixels of no known range. Save it with 8 or 16 bits.")
    if image.mode.startswith("I;16"):  # Pillow would clip these at 255.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(layer, mask=layer)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def to_jpeg(rgb: np.ndarray, *, quality: int) -> bytes:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
