"""Whether a config's settings suit its regressor."""

import numpy as np
from ml_collections import ConfigDict

from lstn_jax.data.augment import HINT_STRIDE
from lstn_jax.models import dinov2, smooth
from lstn_jax.models.lstn import REGRESSORS, Lstn
from lstn_jax.ops.losses import REGRESSION_LOSSES
from lstn_jax.settings import one_of, require
from lstn_jax.training import starting
from lstn_jax.training.optimizer import METHODS

FIXABLE_LAYERS = {**starting.VGG_LAYERS, "dinov2": dinov2.DEPTH, "smooth": len(smooth.FIRST_LAYERS)}


def check_model(config: ConfigDict) -> None:
    require(config, "model.regressor", *one_of(list(REGRESSORS)))
    require(config, "loss.regression", *one_of(list(REGRESSION_LOSSES)))
    require(config, "optimizer.method", *one_of(METHODS))
    regressor = config.model.regressor
    layers = FIXABLE_LAYERS.get(regressor, 0)
    for name in ("stage1.fixed_layers", "stage2.fixed_layers"):
        require(config, name, lambda fixed: fixed <= layers, f"at most {layers} for {regressor}")
    if config.stage1.hint_weight:
        require(config, "model.regressor", *one_of(["smooth"]))
        whole = f"(height, width), each a multiple of {HINT_STRIDE}, for stage1.hint_weight"
        require(config, "stage1.crop_hw", lambda hw: not np.any(np.mod(hw, HINT_STRIDE)), whole)
    if config.stage1.encoded_crops:
        require(config, "model.regressor", *one_of(["dinov2"]))
        require(
            config,
            "stage1.crop_hw",
            lambda size: size == (dinov2.TILE, dinov2.TILE),
            f"{dinov2.TILE, dinov2.TILE}",
        )
    if Lstn(regressor, config.dataset.grid_hw).window > 1:
        for name in ("augment.close_share", "augment.empty_share"):  # They follow the heads.
            require(config, name, lambda share: not share, f"0 for {regressor}")
