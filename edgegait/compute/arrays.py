"""Array types, and the array operations that several stages share."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

# OpenCV's log is silenced because we report failures ourselves. OpenCV 4.11 has the function at its
# top level.
getattr(cv2.utils, "logging", cv2).setLogLevel(0)

Image = NDArray[Any]  # uint8 pixels; OpenCV's stubs promise no narrower type
Integers = NDArray[np.int64]
Floats = NDArray[Any]  # OpenCV's stubs promise no narrower type for floats either.


def window(image: Image, left: int, top: int, width: int, height: int, border: int) -> Image:
    """Cut a rectangle that overlaps the image, filling what lies outside by OpenCV's `border`."""
    part = image[max(top, 0) : top + height, max(left, 0) : left + width]
    rows, columns = part.shape[:2]
    if rows == height and columns == width:
        return part
    above, before = max(-top, 0), max(-left, 0)
    return cv2.copyMakeBorder(
        part, above, height - rows - above, before, width - columns - before, border
    )


def halved(image: Image) -> Image:
    height, width = image.shape[:2]
    return cv2.resize(image, (width // 2, height // 2), interpolation=cv2.INTER_AREA)


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)) + 1e-12)
    return scaled


def exact_product(a: NDArray[Any], b: NDArray[Any]) -> Integers:
    """Multiply integer matrices.

    numpy's own integer product is twenty times slower than BLAS. Doubles hold every integer below
    2**53, so the result is exact, and the same on every processor.
    """
    product: Integers = (a.astype(np.float64) @ b.astype(np.float64)).astype(np.int64)
    return product
