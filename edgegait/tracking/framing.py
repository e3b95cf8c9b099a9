"""Whether the camera shows enough of a body to read its gait."""

from __future__ import annotations

import cv2

from edgegait.compute.arrays import Image
from edgegait.events import Reason
from edgegait.vision.boxes import Box
from edgegait.vision.detector import DARKEST, Detection

SHORTEST_BODY_PX = 40


def obstacle(body: Detection, view: Box) -> Reason | None:
    """Why this mask is no evidence of gait. A toe or the hair may graze the frame's edge."""
    box, mask = body.box, body.mask

    def crosses(at_edge: bool, line: Image, percent: int) -> bool:
        return at_edge and 100 * cv2.countNonZero(line) > percent * box.height

    if crosses(box.left == 0, mask[:, :1], 10) or crosses(
        box.right == view.right, mask[:, -1:], 10
    ):
        return "too few steps"
    if crosses(box.bottom == view.bottom, mask[-1:], 8):
        return "feet out of view"
    if crosses(box.top == 0, mask[:1], 10):
        return "head out of view"
    if box.height < SHORTEST_BODY_PX:
        return "too small"
    if body.light < DARKEST:
        return "too dark"
    return None
