"""Adam or Muon, with a rate that warms up and then falls to zero."""

import jax
import optax

from lstn_jax.training.step import Parameters

METHODS = ["adam", "muon"]
ADAM_STEP = 0.2  # Root mean square. Muon's is scaled to it, so that one rate serves both.


def make_optimizer(
    *,
    steps: int,
    learning_rate: float,
    warmup_share: float,
    weight_decay: float,
    clip_norm: float,
    pretrained_rate: float,
    method: str = "adam",
) -> optax.GradientTransformation:
    """The pretrained trunk learns at `pretrained_rate` times the rate. Only kernels decay.

    Muon (Jordan et al., 2024) takes the kernels, and leaves the other weights to Adam.
    """
    warmup = round(steps * warmup_share)
    schedule = optax.warmup_cosine_decay_schedule(
        learning_rate / (warmup + 1), learning_rate, warmup, max(steps, warmup + 1)
    )

    def kernels(parameters: Parameters) -> dict[str, bool]:
        return jax.tree.map(lambda parameter: parameter.ndim == 4, parameters)

    def trunk(parameters: Parameters) -> dict[str, bool]:
        return {path: path.startswith("regressor/trunk/") for path in parameters}

    def as_matrices(parameters: Parameters) -> dict[str, object]:
        matrix = optax.contrib.MuonDimensionNumbers(reduction_axis=(0, 1, 2), output_axis=3)
        return {path: matrix if kernel else None for path, kernel in kernels(parameters).items()}

    if method == "muon":
        descent = optax.contrib.muon(
            schedule,
            weight_decay=weight_decay,
            consistent_rms=ADAM_STEP,
            muon_weight_dimension_numbers=as_matrices,
        )
    else:
        descent = optax.adamw(schedule, weight_decay=weight_decay, mask=kernels)
    return optax.chain(
        optax.clip_by_global_norm(clip_norm),
        descent,
        optax.masked(optax.scale(pretrained_rate), trunk),
    )
