"""A model's folder: `model.json` and `weights.safetensors`. Loading it runs no code."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors
from flax.traverse_util import flatten_dict, unflatten_dict
from safetensors.numpy import load, save

from lstn_jax.errors import InputError
from lstn_jax.files import write_json, written_whole
from lstn_jax.models.layers import IMAGENET_MEAN, IMAGENET_STD
from lstn_jax.models.lstn import REGRESSORS, Lstn, Variables
from lstn_jax.models.pretrained import DINOV2
from lstn_jax.ops.preprocessing import STRIDE, Size

FORMAT_VERSION = 3
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"
SHIPPED = Path(__file__).parent / "shipped"

# Fixed by the format version, and written out for those who read a model without this package.
PREPROCESSING = {
    "input": "RGB, 0 to 255, resized by area (shrinking) or bilinearly (enlarging)",
    "standardised_inside_by": {"mean": IMAGENET_MEAN, "std": IMAGENET_STD},
    "output_stride": STRIDE,
}


@dataclass(frozen=True, eq=False)
class Model:
    """All that inference needs.

    Attributes:
        working_hw: Frames are resized to it; those of another shape, to its area.
        roi: Bool [H, W] at the size of the camera that it was trained on, or None.
        finer_for_crowds: Whether a crowded frame is counted again at a larger size.
    """

    module: Lstn
    variables: Variables
    working_hw: Size
    roi: np.ndarray | None = None
    finer_for_crowds: bool = False

    def weights_file(self) -> bytes:
        tensors = flatten_dict(self.variables, sep="/")
        if self.roi is not None:
            tensors["roi"] = self.roi
        return save({name: np.array(value, order="C") for name, value in tensors.items()})

    def fingerprint(self) -> str:
        return hashlib.sha256(self.weights_file()).hexdigest()


def save_model(model: Model, folder: Path) -> None:
    """Writes a folder that does not exist yet."""
    weights = model.weights_file()
    with written_whole(folder) as draft:
        description = {
            "format_version": FORMAT_VERSION,
            "regressor": model.module.regressor_name,
            "grid_hw": model.module.grid_hw,
            "working_hw": model.working_hw,
            "finer_for_crowds": model.finer_for_crowds,
            "preprocessing": PREPROCESSING,
            "weights_sha256": hashlib.sha256(weights).hexdigest(),
        }
        write_json(draft / DESCRIPTION, description)
        (draft / WEIGHTS).write_bytes(weights)


def find_model(name: str | os.PathLike[str]) -> Path:
    """The folder of a shipped model, a model or a run. Write `./fast` for a folder of that name."""
    shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{DESCRIPTION}"))
    if name in shipped:
        return SHIPPED / name
    path = Path(name).expanduser()
    for folder in (path, path / "model"):
        if (folder / DESCRIPTION).is_file():
            return folder
    if (path / "config.json").is_file():
        raise InputError(
            f"{name}: this run has no model yet. Its training was stopped, or failed."
            " Run that command again, to finish it or to see why."
        )
    raise InputError(
        f"{name}: no model is there. Give a run's folder, or one of: {', '.join(shipped)}."
    )


def read_model(name: str | os.PathLike[str]) -> Model:
    folder = find_model(name)
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        version, regressor = description["format_version"], description.get("regressor")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{folder}: has format version {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade lstn-jax."
            )
        if regressor not in REGRESSORS:
            raise InputError(
                f"{folder}: its regressor {regressor!r} is unknown. If it is your own, give its "
                "file with --register; if not, upgrade lstn-jax."
            )
        weights = (folder / WEIGHTS).read_bytes()
        if hashlib.sha256(weights).hexdigest() != description["weights_sha256"]:
            raise ValueError(f"{WEIGHTS} does not match its checksum")
        tensors = load(weights)
        (rows, columns), (height, width) = description["grid_hw"], description["working_hw"]
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise InputError(f"{folder}: the model is damaged ({error}). Copy it again.") from error
    roi = tensors.pop("roi", None)
    variables = unflatten_dict(tensors, sep="/")
    if regressor == "dinov2" and "encoder" not in variables["params"]["regressor"]:
        variables["params"]["regressor"]["encoder"] = DINOV2.parameters()  # It does not ship.
    finer = bool(description.get("finer_for_crowds"))
    return Model(Lstn(regressor, (rows, columns)), variables, (height, width), roi, finer)


def load_model(name: str | os.PathLike[str] = "fast") -> tuple[Lstn, Variables]:
    """A model as plain Flax: `module.apply(variables, frames)` gives density maps."""
    model = read_model(name)
    return model.module, model.variables
