"""ShanghaiTech's two parts, under the names that its copies go by."""

from pathlib import Path

from lstn_jax.annotations.clip import Clip, ImageFiles, Splits
from lstn_jax.annotations.layout import existing_frames, find_once
from lstn_jax.annotations.matlab import matlab_file, points
from lstn_jax.errors import InputError
from lstn_jax.video.images import image_size, list_images


def read_shanghaitech(folder: Path, part: str = "B") -> Splits:
    """A copy with no `test_data` has no test split."""
    if part not in ("A", "B"):
        raise InputError(f"ShanghaiTech has no part {part!r}. Choose A or B.")
    if folder.name.startswith("part_") and not folder.name.startswith(f"part_{part}"):
        raise InputError(
            f"{folder}: is not part {part}. Choose the part with --config.dataset.options.part."
        )
    if not (folder / "train_data").is_dir():
        folder = find_once(folder, f"part_{part}_final", f"part_{part}")
    splits = ["train", "test"] if (folder / "test_data").is_dir() else ["train"]
    return {split: _read_split(folder / f"{split}_data") for split in splits}


def _read_split(folder: Path) -> list[Clip]:
    labels = find_once(folder, "ground_truth", "ground-truth")
    images = find_once(folder, "images")
    existing_frames([images / f"{path.stem[3:]}.jpg" for path in sorted(labels.glob("GT_*.mat"))])
    clips = []
    for image in list_images(images):
        with matlab_file(labels / f"GT_{image.stem}.mat", "`image_info.location`") as variables:
            heads_xy = points(variables["image_info"]["location"])
        # Some points lie far off their image, and published scores count them.
        heads_xy = heads_xy.clip(0, image_size(image)[::-1])
        clips.append(Clip(f"{folder.name}/{image.stem}", ImageFiles([image]), {0: heads_xy}))
    return clips
