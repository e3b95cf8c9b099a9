"""A tiny int8 network that tells a lone walker's outline from others."""

from __future__ import annotations

from enum import IntEnum

import cv2

from edgegait.compute.arrays import Image, window
from edgegait.compute.runtime import Network, shipped

SIDE, CELL = 12, 4  # cells a side, and pixels a cell
INPUT = "outlines"
_SURE_LOG_ODDS = 1.5


class Kind(IntEnum):
    WALKER = 0
    ENCUMBERED = 1  # a person, but with a pram, a wheelchair or company
    THING = 2  # a pet, a car, a shadow


def outline(mask: Image) -> Image:
    """A mask that fills its box, centred in a square of cells.

    A cell's pixels are its channels, which int8 kernels take far faster than a single channel.
    """
    height, width = mask.shape
    side = max(height, width)
    square = window(
        mask, (width - side) // 2, (height - side) // 2, side, side, cv2.BORDER_CONSTANT
    )
    pixels = cv2.resize(square, (SIDE * CELL,) * 2, interpolation=cv2.INTER_LINEAR_EXACT)
    return pixels.reshape(SIDE, CELL, SIDE, CELL).swapaxes(1, 2).reshape(SIDE, SIDE, -1)


class Shapes:
    def __init__(self) -> None:
        self._network = Network(shipped("shape.onnx"), INPUT)

    def kind(self, mask: Image) -> Kind:
        """A walker, unless the network is sure that it is not."""
        scores = self._network.run(outline(mask)[None])[0].tolist()
        scores[Kind.WALKER] += _SURE_LOG_ODDS
        return Kind(scores.index(max(scores)))
