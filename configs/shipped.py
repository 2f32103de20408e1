"""The shipped models, `fast` and `large`. `docs/shipped-models.md` gives their scores.

lstn train --config=configs/shipped.py:head --data=SHANGHAITECH --workdir=head
lstn train --config=configs/shipped.py:tuned --data=SHANGHAITECH --workdir=tuned --init_from=head
lstn train --config=configs/shipped.py:large --data=SHANGHAITECH --workdir=large --init_from=tuned
lstn train --config=configs/shipped.py:draft --data=SHANGHAITECH --workdir=draft
lstn train --config=configs/shipped.py:fast --data=SHANGHAITECH --workdir=fast --init_from=draft
"""

from ml_collections import ConfigDict

from lstn_jax.presets import make_config

ANY_CAMERA = {
    "zoom": (0.35, 1.2),
    "zoomed_share": 0.88,
    "close_share": 0.08,
    "recoloured_share": 0.15,
    "cluttered_share": 0.25,
    "bleached_share": 0.4,
    "degraded_share": 0.6,
}
SPARSE_CROWDS = {"loss.regression": "poisson", "loss.crowd_discount": 1.0}
TUNING = {"augment.stretch": 0.2, "augment.empty_share": 0.1, "stage1.frozen_norm_share": 1.0}
RECIPES = {
    # Tuning DINOv2 is slow, so the head learns alone before it, and settles alone after it.
    "head": {**SPARSE_CROWDS, "stage1.steps": 5_000, "stage1.encoded_crops": 10_000},
    "tuned": {
        **TUNING,
        "loss.crowd_discount": 0.5,
        "optimizer.pretrained_rate": 1.0,
        "stage1.steps": 1_400,
        "stage1.encoded_crops": 0,
        "stage1.batch_size": 6,
        "stage1.learning_rate": 5e-4,
    },
    "large": {
        **TUNING,
        **SPARSE_CROWDS,
        "stage1.steps": 1_500,
        "stage1.encoded_crops": 5_000,
        "stage1.learning_rate": 7e-4,
    },
    # From scratch, `fast` first learns what people look like, and then what they do not.
    "draft": {
        "loss.crowd_discount": 0.5,
        "augment.empty_share": 0.15,
        "stage1.steps": 8_000,
        "stage1.learning_rate": 5e-3,
        "stage1.hint_weight": 100.0,
    },
    "fast": {
        **SPARSE_CROWDS,
        "augment.zoom": (0.45, 1.2),
        "augment.empty_share": 0.2,
        "augment.degraded_share": 0.5,
        "stage1.steps": 1_500,
        "stage1.hint_weight": 30.0,
        "stage1.learning_rate": 1e-3,
        "stage1.frozen_norm_share": 1.0,
    },
}


def get_config(recipe: str = "fast") -> ConfigDict:
    preset = {"draft": "fast", "head": "large", "tuned": "large"}.get(recipe, recipe)
    config = make_config(preset, name="shipped", working_hw=(768, 1024), options={"generated": 30})
    config.augment.update(ANY_CAMERA)
    config.model.pretrained = recipe not in RECIPES  # Or they would start from themselves.
    config.stage1.learning_rate = 3e-3
    config.stage1.frozen_norm_share = 0.25
    config.stage2.steps = 0  # Stills have no next frame.
    config.update_from_flattened_dict(RECIPES.get(recipe, {}))
    return config
