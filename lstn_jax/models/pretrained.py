"""VGG-16's ImageNet weights, downloaded once."""

import shutil
from pathlib import Path

import filelock
import numpy as np
import safetensors
from absl import logging
from safetensors.numpy import load_file, save_file

from lstn_jax.errors import InputError
from lstn_jax.files import cache_folder, written_whole

REPOSITORY = "timm/vgg16.tv_in1k"
FILE = "model.safetensors"
TORCH_LAYERS = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)  # Convolutions, in `features`.


def vgg16_trunk() -> dict[str, dict[str, np.ndarray]]:
    """The parameters of `Vgg16`'s trunk."""
    path = cache_folder() / "weights" / "vgg16.safetensors"
    path.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(path.with_suffix(".lock")):
        if not path.exists():
            _download_convolutions(path)
    try:
        tensors = load_file(path)
        return {
            f"conv{layer}": {
                "kernel": tensors[f"features.{index}.weight"].transpose(2, 3, 1, 0).copy(),
                "bias": tensors[f"features.{index}.bias"],
            }
            for layer, index in enumerate(TORCH_LAYERS, start=1)
        }
    except (safetensors.SafetensorError, KeyError) as error:
        raise InputError(
            f"{path}: is damaged, or is not VGG-16 ({error}). Delete it to download it again."
        ) from error


def _download_convolutions(path: Path) -> None:
    """Keeps the 59 MB that we use, of a file of 553 MB."""
    import huggingface_hub

    logging.info("Downloading VGG-16's ImageNet weights (553 MB), this once.")
    folder = path.with_suffix(".download")
    try:
        known = huggingface_hub.try_to_load_from_cache(REPOSITORY, FILE)
        if not isinstance(known, str):
            known = huggingface_hub.hf_hub_download(REPOSITORY, FILE, local_dir=folder)
    except Exception as error:  # The hub's client lets its HTTP library's own errors through.
        raise InputError(
            f"Cannot download VGG-16's ImageNet weights ({type(error).__name__}). Check the "
            f"network, or fetch https://huggingface.co/{REPOSITORY}/resolve/main/{FILE} elsewhere "
            f"and save it as {path}. The preset `fast` needs no download."
        ) from error
    with safetensors.safe_open(known, "numpy") as file, written_whole(path) as draft:
        names = [name for name in file.keys() if name.startswith("features.")]  # noqa: SIM118
        save_file({name: file.get_tensor(name) for name in names}, draft)
    shutil.rmtree(folder, ignore_errors=True)
