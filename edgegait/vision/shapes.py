"""A tiny int8 network that tells a lone walker's outline from others."""

from __future__ import annotations

from enum import IntEnum

import cv2

from edgegait.arrays import Image, window
from edgegait.runtime import Network, shipped

SIDE = 48
INPUT = "outlines"
_SURE_LOG_ODDS = 1.5


class Kind(IntEnum):
    WALKER = 0
    ENCUMBERED = 1  # a person, but with a pram, a wheelchair or company
    THING = 2  # a pet, a car, a shadow


def outline(mask: Image) -> Image:
    """A mask that fills its box, centred in (SIDE, SIDE, 1)."""
    height, width = mask.shape
    side = max(height, width)
    square = window(
        mask, (width - side) // 2, (height - side) // 2, side, side, cv2.BORDER_CONSTANT
    )
    return cv2.resize(square, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR_EXACT)[..., None]


class Shapes:
    def __init__(self) -> None:
        self._network = Network(shipped("shape.onnx"), INPUT)

    def kind(self, mask: Image) -> Kind:
        """A walker, unless the network is sure that it is not."""
        scores = self._network.run(outline(mask)[None])[0].tolist()
        scores[Kind.WALKER] += _SURE_LOG_ODDS
        return Kind(scores.index(max(scores)))
