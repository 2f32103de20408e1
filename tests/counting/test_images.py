import numpy as np
import pytest
from PIL import ExifTags, Image

from lstn_jax import InputError
from lstn_jax.video.images import image_size, read_image
from tests.counting.footage import HW, scene

PICTURE = scene(3)
GREY = PICTURE[..., 0]
SAVED_AS = {
    "grey.png": lambda: Image.fromarray(GREY),
    "16_bits.png": lambda: Image.fromarray(GREY.astype(np.uint16) * 257),
    "16_bits.tif": lambda: Image.fromarray((GREY.astype(np.uint16) * 257).astype(">u2")),
    "palette.png": lambda: Image.fromarray(GREY).convert("P"),
    "cmyk.tif": lambda: Image.fromarray(PICTURE).convert("CMYK"),
    # The people are transparent black.
    "alpha.png": lambda: Image.fromarray(
        np.dstack([PICTURE % 255, 255 * (GREY < 255)]).astype("u1")
    ),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_every_kind_of_pixel_gives_the_same_picture(tmp_path, name):
    SAVED_AS[name]().save(tmp_path / name)
    np.testing.assert_array_equal(read_image(tmp_path / name), PICTURE)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_exif_rotation_is_applied(tmp_path, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(PICTURE)).save(tmp_path / name, exif=exif)
    assert image_size(tmp_path / name) == HW
    assert np.abs(read_image(tmp_path / name).astype(int) - PICTURE).mean() < 3


def test_a_rotation_tag_behind_a_pngs_pixels_counts_too(tmp_path):
    exif, path = Image.Exif(), tmp_path / "a.png"
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(PICTURE)).save(path, exif=exif)
    data = path.read_bytes()
    tag, pixels, end = (data.index(chunk) - 4 for chunk in (b"eXIf", b"IDAT", b"IEND"))
    path.write_bytes(data[:tag] + data[pixels:end] + data[tag:pixels] + data[end:])
    assert image_size(path) == read_image(path).shape[:2] == HW


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9000, 11_000, 60_000])
def test_an_image_over_the_limit_is_refused_by_its_header(side):
    with pytest.raises(InputError, match="limit of 80 megapixels"):
        read_image(f"P6 {side} {side} 255 ".encode())
