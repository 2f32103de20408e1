"""The model that a run starts from."""

from collections.abc import Mapping
from typing import Any

import jax
from ml_collections import ConfigDict

from lstn_jax.errors import InputError
from lstn_jax.models.lstn import Lstn, Variables, initial_variables
from lstn_jax.models.pretrained import DINOV2, RESNET18, VGG16
from lstn_jax.models.saved import Model, read_model
from lstn_jax.training.run_folder import FORMAT_VERSION

SHIPPED_WITH = {"smooth": "fast", "pyramid": "fast", "dinov2": "large"}  # By regressor.
VGG_LAYERS = {"vgg16": 13, "csrnet": 10}


def given_model(name: str | None, begun: Mapping[str, Any]) -> tuple[Model | None, str | None]:
    """`--init_from` and its fingerprint.

    `begun` is the settings of a run that has its own weights. It goes on though that model is gone,
    or was one that an earlier release shipped.
    """
    if not name:
        return None, None
    recorded = begun.get("init_from")
    try:
        model = read_model(name)
    except InputError:
        if recorded:
            return None, recorded
        raise
    replaced = name in SHIPPED_WITH.values() and begun.get("format_version", 1) < FORMAT_VERSION
    return model, recorded if recorded and replaced else model.fingerprint()


def regressor(config: ConfigDict, given: Model | None, saved: Mapping[str, Any]) -> str:
    """The config's; but `fast` goes on with a model of one of its earlier networks."""
    begun_with = given.module.regressor_name if given else saved["model"]["regressor"]
    earlier = config.model.regressor == "smooth" and begun_with in ("light", "pyramid")
    return begun_with if earlier else config.model.regressor


def shipped_model(config: ConfigDict) -> Model | None:
    """The one that this config starts from, if any."""
    name = SHIPPED_WITH.get(config.model.regressor)
    return read_model(name) if name and config.model.pretrained else None


def first_weights(config: ConfigDict, module: Lstn, initial: Model | None) -> Variables:
    if initial and initial.module.regressor_name != module.regressor_name:
        raise InputError(
            f"This run trains {module.regressor_name}, and would start from a "
            f"{initial.module.regressor_name} model. In a new --workdir, give an --init_from with "
            "the same regressor, or none and --config.model.pretrained=False."
        )
    if initial and initial.module.grid_hw == module.grid_hw:
        return initial.variables
    variables = jax.device_get(initial_variables(module, config.seed))
    own = variables["params"]
    if initial:
        return {**initial.variables, "params": {**initial.variables["params"], "lst": own["lst"]}}
    if module.regressor_name == "dinov2":  # It never trains, so it is of no use unless pretrained.
        own["regressor"]["encoder"] = DINOV2.parameters()
    elif config.model.pretrained and module.regressor_name == "resnet18":
        own["regressor"].update(RESNET18.parameters())
    elif config.model.pretrained and module.regressor_name in VGG_LAYERS:
        imagenet = VGG16.parameters()
        own["regressor"]["trunk"] = {layer: imagenet[layer] for layer in own["regressor"]["trunk"]}
    return variables
