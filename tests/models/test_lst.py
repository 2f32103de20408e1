import jax
import numpy as np
import optax

from lstn_jax.models.lst import Localisation, Lst
from lstn_jax.ops.density import density_map
from lstn_jax.ops.losses import warp_error

GRID_HW, BLOCK = (2, 2), 16


def affine(*, shift=(0, 0), zoom=1.0, degrees=0.0):
    cos, sin = zoom * np.cos(np.radians(degrees)), zoom * np.sin(np.radians(degrees))
    return np.array([[cos, -sin, shift[0]], [sin, cos, shift[1]]])


def moved_crowds(theta, count):
    """Maps before and after. The people are moved and drawn again, so the sampler plays no part."""
    rng, counted = np.random.default_rng(0), np.ones((2 * BLOCK, 2 * BLOCK), bool)
    before, after = np.zeros((2, count, *counted.shape), np.float32)
    for example, i, j in np.ndindex(count, *GRID_HW):
        centre, matrix = (np.array([j, i]) + 0.5) * BLOCK, theta[i, j, :, :2]
        later = rng.uniform(-3.5, 3.5, (4, 2))
        earlier = later @ matrix.T + theta[i, j, :, 2]
        zoom = np.sqrt(np.linalg.det(matrix))
        before[example] += density_map((centre + earlier) * 8, counted, sigma_px=10)
        after[example] += density_map((centre + later) * 8, counted, sigma_px=10 / zoom) / zoom**2
    return before, after


def test_lst_starts_as_the_identity_and_recovers_each_blocks_shift_zoom_and_rotation():
    theta = np.array(
        [
            [affine(shift=(1.3, -0.8)), affine(zoom=1.15)],
            [affine(degrees=12), affine(shift=(-0.6, 0.5), zoom=0.9, degrees=-8)],
        ]
    )
    before, after = moved_crowds(theta, 12)
    module, optimizer = Lst(GRID_HW), optax.adam(optax.cosine_decay_schedule(0.01, 150))

    def loss(variables):
        return warp_error(module.apply(variables, before[:8]), after[:8], np.ones((8, 2, 2))).sum()

    def step(state, _):
        updates, optimizer_state = optimizer.update(jax.grad(loss)(state[0]), state[1])
        return (optax.apply_updates(state[0], updates), optimizer_state), None

    start = jax.jit(module.init)(jax.random.key(0), before)
    np.testing.assert_allclose(jax.jit(module.apply)(start, before), before, atol=1e-7)
    state, step = (start, optimizer.init(start)), jax.jit(step)
    for _ in range(150):
        state, _ = step(state, None)
    localisation = {"params": state[0]["params"]["localisation"]}
    error = np.abs(jax.jit(Localisation(GRID_HW).apply)(localisation, before[8:]) - theta)
    assert error[..., :2].max() < 0.03
    assert error[..., 2].max() < 0.1  # In cells.
