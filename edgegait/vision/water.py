"""Makes a view through clear water more like one through air."""

from __future__ import annotations

import cv2
import numpy as np

from edgegait.compute.arrays import Image

TOLERANCE = 10  # The background ignores ripples of up to this many grey levels.
_GAIN, _FLOOR_LEVEL = 2.5, 170
_VEIN_SHARE = 8  # Caustics are far thinner than the frame's height divided by this.


class Water:
    """Removes caustics by clipping each pixel to the floor's usual brightness.

    Ripples only ever add light. A walker must be darker than the floor to survive the clipping.
    """

    def __init__(self) -> None:
        self._floor: Image | None = None

    def cleared(self, frame: Image) -> Image:
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)  # Water absorbs the colours.
        if self._floor is None:
            self._floor = cv2.medianBlur(grey, len(grey) // _VEIN_SHARE | 1).astype(np.int16)
        self._floor += np.sign(grey - self._floor)  # a running median
        calm = np.minimum(grey, self._floor)
        # Haze lifts the blacks and dims the whites.
        clear = (calm - np.median(self._floor[::4, ::4])) * _GAIN + _FLOOR_LEVEL
        grey = clear.clip(0, 255).astype(np.uint8)
        return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))
