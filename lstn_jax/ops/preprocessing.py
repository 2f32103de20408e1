"""From a source frame to what the network sees. Training and counting share all of it."""

import math

import cv2
import numpy as np

STRIDE = 8  # Working pixels along the side of one cell of a density map.

Size = tuple[int, int]  # Height, width.

USUAL_HW = (480, 640)  # The working size where nothing says otherwise.


def same_shape(first_hw: Size, second_hw: Size) -> bool:
    """Whether two sizes have one aspect ratio, give or take rounding."""
    return math.isclose(first_hw[0] / first_hw[1], second_hw[0] / second_hw[1], rel_tol=0.02)


def working_size(source_hw: Size, nominal_hw: Size) -> Size:
    """The nominal size; or, for a frame of another shape, that shape at the nominal area."""
    if same_shape(source_hw, nominal_hw):
        return nominal_hw
    scale = math.sqrt(math.prod(nominal_hw) / math.prod(source_hw))
    height, width = (max(1, round(side * scale / STRIDE)) * STRIDE for side in source_hw)
    return height, width


def resize(image: np.ndarray, size_hw: Size) -> np.ndarray:
    """Averages over areas when it shrinks, and is bilinear when it enlarges."""
    if image.shape[:2] == size_hw:
        return image
    shrinks = size_hw[0] <= image.shape[0] and size_hw[1] <= image.shape[1]
    # The plain bilinear method rounds down, by an amount that a count can feel.
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR_EXACT
    return cv2.resize(image, size_hw[::-1], interpolation=method)


def to_working(frame: np.ndarray, nominal_hw: Size) -> np.ndarray:
    return resize(frame, working_size(frame.shape[:2], nominal_hw))


def map_size(frame: np.ndarray) -> Size:
    """That of the density map of a frame at the working size."""
    return frame.shape[0] // STRIDE, frame.shape[1] // STRIDE
