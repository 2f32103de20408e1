import jax
import numpy as np
import pytest
import scipy.ndimage

from lstn_jax.ops.convolution import convolve


def reference(inputs, kernel, dilation):
    side = (len(kernel) - 1) * dilation + 1
    spread = np.zeros((side, side, *kernel.shape[2:]))
    spread[::dilation, ::dilation] = kernel
    outputs = np.zeros((*inputs.shape[:3], kernel.shape[3]))
    for channel, feature in np.ndindex(kernel.shape[2:]):
        outputs[..., feature] += scipy.ndimage.correlate(
            inputs[..., channel].astype(float), spread[None, ..., channel, feature], mode="constant"
        )
    return outputs


@pytest.mark.parametrize(
    ("shape", "size", "dilation"),
    [
        ((2, 8, 12, 40), 3, 1),
        ((1, 5, 3, 17), 3, 1),
        ((2, 9, 14, 33), 3, 2),
        ((1, 6, 7, 3), 3, 2),
        ((2, 7, 10, 16), 5, 1),
    ],
)
def test_values_and_gradients_match_scipy(shape, size, dilation):
    rng = np.random.default_rng(0)
    inputs, input_step = rng.normal(size=(2, *shape)).astype(np.float32)
    kernel, kernel_step = rng.normal(size=(2, size, size, shape[-1], 5)).astype(np.float32)
    weights = rng.normal(size=(*shape[:3], 5)).astype(np.float32)

    @jax.jit
    def run(inputs, kernel):
        outputs, back = jax.vjp(lambda x, k: convolve(x, k, dilation=dilation), inputs, kernel)
        return outputs, *back(weights)

    outputs, by_inputs, by_kernel = run(inputs, kernel)
    np.testing.assert_allclose(outputs, reference(inputs, kernel, dilation), atol=1e-3)
    # It is linear in each argument, so a step of any length gives the exact derivative.
    along_inputs = np.vdot(weights, reference(input_step, kernel, dilation))
    along_kernel = np.vdot(weights, reference(inputs, kernel_step, dilation))
    assert np.vdot(by_inputs, input_step) == pytest.approx(along_inputs, abs=0.02)
    assert np.vdot(by_kernel, kernel_step) == pytest.approx(along_kernel, abs=0.02)
