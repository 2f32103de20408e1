"""Small made-up datasets, in the layouts of the real ones."""

import numpy as np
import scipy.io
from PIL import Image

from lstn_jax.data.generated import generate_clip

FRAME_HW = (48, 64)


def _cells(items):
    cells = np.empty((1, len(items)), object)
    for index, item in enumerate(items):
        cells[0, index] = item
    return cells


def _save_frames(seed, paths, mode="RGB"):
    """Returns the heads of each frame as MATLAB counts them."""
    clip = generate_clip(seed, frames=len(paths), frame_hw=FRAME_HW)
    for path, frame in zip(paths, clip.frames.read(range(len(paths))), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(frame).convert(mode).save(path)
    return [heads_xy + 0.5 for heads_xy in clip.heads_xy.values()]


def write_mall(folder, frames=30):
    heads = _save_frames(2, [folder / f"frames/seq_{n + 1:06}.jpg" for n in range(frames)])
    heads[1], heads[2] = np.zeros((0, 2)), heads[2][:1]  # SciPy squeezes these to other shapes.
    scipy.io.savemat(folder / "mall_gt.mat", {"frame": _cells([{"loc": loc} for loc in heads])})
    return heads


def write_ucsd(folder, later_release=False):
    """Each frame has two heads in the region, the right half, and two that do not count."""
    labels = folder / "vidf-cvpr"
    labels.mkdir(parents=True)
    mask = np.indices(FRAME_HW)[1] >= 32
    scipy.io.savemat(labels / "vidf1_33_roi_mainwalkway.mat", {"roi": {"mask": mask}})
    loc = np.array([[32.6, 10, 1], [64.4, 48.4, 1], [32.4, 10, 1], [64.6, 10, 1]])
    for number in range(11):
        name = f"vidf1_33_{number:03}"
        paths = [folder / f"ucsdpeds/vidf/{name}.y/{name}_f{n:03}.png" for n in (1, 2, 3)]
        _save_frames(number, paths, "L")
        variables = {"frame": _cells([{"loc": loc}] * 3)}
        if number < 10:
            path = labels / f"{name}_frame_full.mat"
            scipy.io.savemat(path, {"fgt": variables} if later_release else variables)


def write_shanghaitech(folder, labels="ground_truth"):
    """Image n is grey if n is even, upright if n is 3, and has n heads, one far off it."""
    for split in ("train_data", "test_data"):
        (folder / split / labels).mkdir(parents=True)
        (folder / split / "images").mkdir()
        for n in (1, 2, 3, 10):
            image = Image.new("RGB" if n % 2 else "L", (48, 64) if n == 3 else (64, 48), "grey")
            image.save(folder / split / f"images/IMG_{n}.jpg")
            location = np.full((n, 2), 20.5)
            location[0, 1] = 200
            info = _cells([{"location": location, "number": n}])
            scipy.io.savemat(folder / split / labels / f"GT_IMG_{n}.mat", {"image_info": info})
