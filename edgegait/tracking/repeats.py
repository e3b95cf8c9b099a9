"""Notices when a restreamer sends a picture again, to fill its nominal frame rate."""

from __future__ import annotations

import cv2

from edgegait.compute.arrays import Image
from edgegait.vision.boxes import Box

LONGEST_REPEAT_MS = 400  # A picture that stays the same for longer shows someone who has stopped.
_CODING_NOISE = 5  # A repeat changes a body's pixels this many times less than a new picture did.


class Repeats:
    def __init__(self) -> None:
        self._body: tuple[Box, Image] | None = None
        self._ms, self._change = 0, 0.0

    def is_repeat(self, frame: Image, ms: int) -> bool:
        if not self._body:
            self._change = 0
            return False
        box, pixels = self._body
        change = cv2.norm(frame[box.pixels], pixels, cv2.NORM_L1) / box.area
        if _CODING_NOISE * change < self._change and ms - self._ms < LONGEST_REPEAT_MS:
            return True
        self._change = change
        return False

    def remember(self, frame: Image, ms: int, body: Box | None) -> None:
        self._body, self._ms = (body, frame[body.pixels].copy()) if body else None, ms
