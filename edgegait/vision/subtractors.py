"""The papers' background subtractors, which can replace the refiner."""

from __future__ import annotations

from collections import deque

import cv2
import numpy as np

from edgegait.compute.arrays import Image
from edgegait.vision.boxes import Box

_THRESHOLD = 22  # grey levels
_AVERAGING = 0.02
_SPECK, _GAP = np.ones((2, 2), np.uint8), np.ones((5, 3), np.uint8)


class Subtractor:
    """Must `see` every frame of one stream. `outline` crops the mask of the latest frame."""

    def __init__(self, method: str) -> None:
        self._method = method
        self._earlier: deque[Image] = deque(maxlen=2)
        self._average: Image | None = None
        self._mixture = cv2.createBackgroundSubtractorMOG2()

    def see(self, frame: Image) -> None:
        if self._method == "gaussian-mixture":
            moving = cv2.compare(
                self._mixture.apply(frame, learningRate=0.004), np.array(200.0), cv2.CMP_GT
            )
        else:
            apart = cv2.absdiff(frame, self._reference(frame))
            moving = cv2.bitwise_not(cv2.inRange(apart, (0, 0, 0), (_THRESHOLD,) * 3))
        moving = cv2.morphologyEx(moving, cv2.MORPH_OPEN, _SPECK)
        self._mask = cv2.morphologyEx(moving, cv2.MORPH_CLOSE, _GAP)

    def outline(self, frame: Image, background: Image, region: Box) -> tuple[Box, Image]:
        around = region.grown(region.height // 8, region.height // 8)
        mask = self._mask[around.pixels]
        left, top = max(around.left, 0), max(around.top, 0)
        return Box(left, top, left + mask.shape[1], top + len(mask)), mask

    def _reference(self, frame: Image) -> Image:
        if self._method == "frame-difference":
            self._earlier.append(frame.copy())
            return self._earlier[0]
        if self._average is None:
            self._average = frame.astype(np.float32)
        return cv2.convertScaleAbs(cv2.accumulateWeighted(frame, self._average, _AVERAGING))
