"""Count the people in a video, with a locality-constrained spatial transformer network."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lstn_jax.data.registry import load_builder
    from lstn_jax.inference.counter import CrowdCounter
    from lstn_jax.models.saved import load_model

from lstn_jax.errors import InputError

__all__ = ["CrowdCounter", "InputError", "load_builder", "load_model"]
__version__ = "0.1.0"

# Imported on first use, so that `lstn --help` does not wait for JAX.
_HOMES = {
    "CrowdCounter": "lstn_jax.inference.counter",
    "load_builder": "lstn_jax.data.registry",
    "load_model": "lstn_jax.models.saved",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
