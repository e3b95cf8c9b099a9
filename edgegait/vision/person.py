"""A small int8 network that tells people from things, by their pixels and their outline."""

from __future__ import annotations

from enum import IntEnum

import cv2
import numpy as np

from edgegait.compute.arrays import Image, halved, window
from edgegait.compute.runtime import Network, shipped
from edgegait.vision.boxes import Box

SIDE, CHANNELS = 48, 4
INPUT = "bodies"
_LONE_LOG_ODDS = 1.5  # A person is taken to be alone unless the network is sure of company.


class Kind(IntEnum):
    WALKER = 0  # one person, who may be cut off by the frame
    ENCUMBERED = 1  # a person with a pram, a wheelchair or company
    THING = 2


def features(frame: Image, background: Image, box: Box, mask: Image) -> Image:
    """The network's input (SIDE, SIDE, CHANNELS), from a square around the box.

    The channels are the grey frame, the grey background, their difference and the mask.
    """
    side = max(box.height, box.width) * 9 // 16 * 2
    left, top = (box.left + box.right - side) // 2, (box.top + box.bottom - side) // 2

    def square(picture: Image, left: int, top: int) -> Image:
        part = window(picture, left, top, side, side, cv2.BORDER_CONSTANT)
        part = cv2.cvtColor(part, cv2.COLOR_BGR2GRAY) if part.ndim > 2 else part
        part = halved(part) if side > 2 * SIDE else part  # Interpolation alone would skip pixels.
        return cv2.resize(part, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR_EXACT)

    seen, behind = square(frame, left, top), square(background, left, top)
    outline = square(mask, left - box.left, top - box.top)
    return cv2.merge([seen, behind, cv2.addWeighted(seen, 2, behind, -2, 128), outline])


class PersonTest:
    def __init__(self) -> None:
        self._network = Network(shipped("person.onnx"), INPUT)

    def kind(self, frame: Image, background: Image, box: Box, mask: Image) -> Kind:
        walker, encumbered, thing = self._network.run(features(frame, background, box, mask)[None])[
            0
        ]
        if thing > np.logaddexp(walker, encumbered):
            return Kind.THING
        return Kind.ENCUMBERED if encumbered > walker + _LONE_LOG_ODDS else Kind.WALKER
