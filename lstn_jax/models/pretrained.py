"""Publishers' weights, downloaded once, in the layout of our networks."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import filelock
import numpy as np
import safetensors
from absl import logging
from safetensors.numpy import load_file, save

from lstn_jax.errors import InputError
from lstn_jax.files import cache_folder, written_whole
from lstn_jax.models import dinov2

FILE = "model.safetensors"
TORCH_LAYERS = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)  # Convolutions, in `features`.

Tensors = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Publication:
    """A model on Hugging Face. We keep the tensors whose names start with one of `kept`."""

    name: str
    title: str
    repository: str
    megabytes: int
    kept: tuple[str, ...]
    convert: Callable[[Tensors], dict[str, Any]]

    def parameters(self) -> dict[str, Any]:
        path = cache_folder() / "weights" / f"{self.name}.safetensors"
        path.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(path.with_suffix(".lock")):
            if not path.exists():
                self._download(path)
        try:
            return self.convert(load_file(path))
        except (safetensors.SafetensorError, KeyError) as error:
            raise InputError(
                f"{path}: is damaged, or is not {self.title} ({error}). "
                "Delete it to download it again."
            ) from error

    def _download(self, path: Path) -> None:
        import huggingface_hub

        logging.info("Downloading %s's weights (%d MB), this once.", self.title, self.megabytes)
        folder = path.with_suffix(".download")
        try:
            known = huggingface_hub.try_to_load_from_cache(self.repository, FILE)
            if not isinstance(known, str):
                known = huggingface_hub.hf_hub_download(self.repository, FILE, local_dir=folder)
        except Exception as error:  # The hub's client lets its HTTP library's own errors through.
            raise InputError(
                f"Cannot download {self.title}'s weights ({type(error).__name__}). Check the "
                f"network, or fetch https://huggingface.co/{self.repository}/resolve/main/{FILE} "
                f"elsewhere and save it as {path}. `fast` needs no download."
            ) from error
        try:
            with safetensors.safe_open(known, "numpy") as file:
                names = [name for name in file.keys() if name.startswith(self.kept)]  # noqa: SIM118
                tensors = {name: file.get_tensor(name) for name in names}
        except safetensors.SafetensorError as error:
            raise InputError(
                f"{known}: is damaged ({error}). Delete it to download it again."
            ) from error
        with written_whole(path) as draft:
            draft.write_bytes(save(tensors))
        shutil.rmtree(folder, ignore_errors=True)


def _vgg16(tensors: Tensors) -> dict[str, Any]:
    return {
        f"conv{layer}": {
            "kernel": tensors[f"features.{index}.weight"].transpose(2, 3, 1, 0).copy(),
            "bias": tensors[f"features.{index}.bias"],
        }
        for layer, index in enumerate(TORCH_LAYERS, start=1)
    }


def _resnet18(tensors: Tensors) -> dict[str, Any]:
    def folded(conv: str, norm: str) -> dict[str, np.ndarray]:
        gain = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
        return {
            "kernel": np.ascontiguousarray(tensors[f"{conv}.weight"].transpose(2, 3, 1, 0) * gain),
            "bias": tensors[f"{norm}.bias"] - gain * tensors[f"{norm}.running_mean"],
        }

    def block(at: str) -> dict[str, Any]:
        layers = {f"conv{n}": folded(f"{at}.conv{n}", f"{at}.bn{n}") for n in (1, 2)}
        if f"{at}.downsample.0.weight" in tensors:
            layers["shortcut"] = folded(f"{at}.downsample.0", f"{at}.downsample.1")
            strided = layers["conv1"]["kernel"]
            layers["conv1"]["kernel"] = strided.reshape(1, 1, -1, strided.shape[-1])
        return layers

    def stages(*numbers: int) -> dict[str, Any]:
        return {f"layer{n}.{m}": block(f"layer{n}.{m}") for n in numbers for m in (0, 1)}

    return {"encoder": {"stem": folded("conv1", "bn1"), **stages(1)}, "trunk": stages(2, 3)}


def _dinov2(tensors: Tensors) -> dict[str, Any]:
    def dense(*names: str, scale: Any = 1) -> dict[str, np.ndarray]:
        return {
            "kernel": np.hstack([tensors[f"{name}.weight"].T for name in names]) * scale,
            "bias": np.hstack([tensors[f"{name}.bias"] for name in names]) * scale,
        }

    def norm(name: str) -> dict[str, np.ndarray]:
        return {"scale": tensors[f"{name}.weight"], "bias": tensors[f"{name}.bias"]}

    def block(at: str) -> dict[str, Any]:
        scales = [tensors[f"{at}.layer_scale{number}.lambda1"] for number in (1, 2)]
        parts = [f"{at}.attention.attention.{part}" for part in ("query", "key", "value")]
        return {
            "norm1": norm(f"{at}.norm1"),
            "attend": dense(*parts),
            "mix": dense(f"{at}.attention.output.dense", scale=scales[0]),
            "norm2": norm(f"{at}.norm2"),
            "widen": dense(f"{at}.mlp.fc1"),
            "narrow": dense(f"{at}.mlp.fc2", scale=scales[1]),
        }

    # Shrinking a patch to the publisher's size is linear, so it folds into their kernel.
    kernel = tensors["embeddings.patch_embeddings.projection.weight"]
    identity = np.eye(dinov2.PATCH, dtype=np.float32)
    shrink = cv2.resize(identity, (dinov2.PATCH, kernel.shape[-1]), interpolation=cv2.INTER_AREA)
    positions = tensors["embeddings.position_embeddings"][0]
    grids = positions[1:].T.reshape(-1, 37, 37)
    grids = [cv2.resize(g, (dinov2.TOKENS,) * 2, interpolation=cv2.INTER_CUBIC) for g in grids]
    return {
        "patches": {
            "kernel": (shrink.T @ kernel @ shrink).transpose(2, 3, 1, 0).reshape(-1, dinov2.WIDTH),
            "bias": tensors["embeddings.patch_embeddings.projection.bias"],
        },
        "positions": np.stack(grids, axis=-1).reshape(-1, dinov2.WIDTH),
        "summary": tensors["embeddings.cls_token"][0, 0] + positions[0],
        **{f"block{n + 1}": block(f"encoder.layer.{n}") for n in range(dinov2.DEPTH)},
    }


VGG16 = Publication("vgg16", "VGG-16", "timm/vgg16.tv_in1k", 553, ("features.",), _vgg16)
RESNET18 = Publication(
    "resnet18", "ResNet-18", "timm/resnet18.a1_in1k", 47, ("conv1.", "bn1.", "layer"), _resnet18
)
DINOV2 = Publication(
    "dinov2", "DINOv2-small", "facebook/dinov2-small", 88, ("embeddings.", "encoder."), _dinov2
)
