"""Adam, with a rate that warms up and then falls to zero."""

import jax
import optax

from lstn_jax.training.step import Parameters


def make_optimizer(
    *,
    steps: int,
    learning_rate: float,
    warmup_share: float,
    weight_decay: float,
    clip_norm: float,
    pretrained_rate: float,
) -> optax.GradientTransformation:
    """The pretrained trunk learns at `pretrained_rate` times the rate. Only kernels decay."""
    warmup = round(steps * warmup_share)
    schedule = optax.warmup_cosine_decay_schedule(
        learning_rate / (warmup + 1), learning_rate, warmup, max(steps, warmup + 1)
    )

    def kernels(parameters: Parameters) -> dict[str, bool]:
        return jax.tree.map(lambda parameter: parameter.ndim == 4, parameters)

    def trunk(parameters: Parameters) -> dict[str, bool]:
        return {path: path.startswith("regressor/trunk/") for path in parameters}

    return optax.chain(
        optax.clip_by_global_norm(clip_norm),
        optax.adamw(schedule, weight_decay=weight_decay, mask=kernels),
        optax.masked(optax.scale(pretrained_rate), trunk),
    )
