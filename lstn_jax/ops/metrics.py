"""Errors of counts (Eq. 9)."""

import numpy as np


def count_errors(estimated: np.ndarray, true: np.ndarray) -> dict[str, float]:
    """The paper calls the root of the mean squared error "MSE". A positive bias is an overcount."""
    errors = np.asarray(estimated, np.float64) - true
    return {
        "mae": float(np.abs(errors).mean()),
        "rmse": float(np.sqrt(np.square(errors).mean())),
        "bias": float(errors.mean()),
        "frames": len(errors),
    }
