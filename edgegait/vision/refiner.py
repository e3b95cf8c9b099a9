"""A tiny int8 network that turns a changed region into a body's mask.

It compares a crop with the background behind it. It drops shadows, reflections and ghosts, and
fills in clothes that match the wall.
"""

from __future__ import annotations

import cv2

from edgegait.compute.arrays import Image, halved, window
from edgegait.compute.runtime import Network, shipped
from edgegait.vision.boxes import Box

CROP_HEIGHT = 80
BODY_HEIGHT = 64
STRIDE = 8  # a crop's width is a multiple of this
_MARGIN = 8  # columns
CHANNELS = 4
INPUT = "crops"


def features(seen: Image, behind: Image) -> Image:
    """The network's input (height, width, CHANNELS), from BGR crops of frame and background.

    The channels are the two lumas, the change in luma and the change in colour.
    """
    rows, _, channels = seen.shape
    # OpenCV converts one long row five times as fast as many short ones.
    seen = cv2.cvtColor(seen.reshape(1, -1, channels), cv2.COLOR_BGR2YCrCb)
    behind = cv2.cvtColor(behind.reshape(1, -1, channels), cv2.COLOR_BGR2YCrCb)
    luma, luma_behind = cv2.extractChannel(seen, 0), cv2.extractChannel(behind, 0)
    brighter = cv2.addWeighted(luma, 4, luma_behind, -4, 128)
    _, redder, bluer = cv2.split(cv2.absdiff(seen, behind))
    recoloured = cv2.addWeighted(redder, 4, bluer, 4, 0)
    return cv2.merge([luma, luma_behind, brighter, recoloured]).reshape(rows, -1, CHANNELS)


class Refiner:
    def __init__(self) -> None:
        self._network = Network(shipped("mask.onnx"), INPUT)

    def outline(self, frame: Image, background: Image, region: Box) -> tuple[Box, Image]:
        """The 0/255 mask of the bodies in and around `region`, and the box that it covers."""
        height = max(region.height, BODY_HEIGHT * 3 // 8) * CROP_HEIGHT // BODY_HEIGHT
        columns = -(-(region.width * CROP_HEIGHT // height + _MARGIN) // STRIDE) * STRIDE
        width = columns * height // CROP_HEIGHT
        left, top = (
            (region.left + region.right - width) // 2,
            (region.top + region.bottom - height) // 2,
        )
        crops = []
        for picture in frame, background:
            crop = window(picture, left, top, width, height, cv2.BORDER_CONSTANT)
            if height > 2 * CROP_HEIGHT:  # Interpolation alone would skip pixels.
                crop = halved(crop[: height // 2 * 2, : width // 2 * 2])
            crop = cv2.cvtColor(crop, cv2.COLOR_BGR2BGRA)  # Four channels resize faster.
            crops.append(
                cv2.resize(crop, (columns, CROP_HEIGHT), interpolation=cv2.INTER_LINEAR_EXACT)
            )
        log_odds = self._network.run(features(*crops)[None])[0, 0]
        odds = cv2.resize(
            cv2.addWeighted(log_odds, 16, log_odds, 0, 128, dtype=cv2.CV_8U),
            (width, height),
            interpolation=cv2.INTER_LINEAR_EXACT,
        )
        covered = Box(
            max(left, 0),
            max(top, 0),
            min(left + width, frame.shape[1]),
            min(top + height, len(frame)),
        )
        return covered, cv2.threshold(
            odds[covered.moved(-left, -top).pixels], 127, 255, cv2.THRESH_BINARY
        )[1]
