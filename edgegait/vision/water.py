"""Makes a view through clear water more like one through air."""

from __future__ import annotations

import cv2
import numpy as np

from edgegait.arrays import Floats, Image

TOLERANCE = 14  # grey levels of ripple that the background overlooks
_DARKEST, _BRIGHTEST = 20, 210
_MOST_GAIN = 3.0
_SETTLING = 0.02
_VEIN_SHARE = 30  # a caustic is thinner than the frame's height over this


class Water:
    def __init__(self) -> None:
        self._range: Floats | None = None

    def cleared(self, frame: Image) -> Image:
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)  # water takes the colours
        # Ripples gather the light into thin bright veins, which an opening removes.
        width = len(grey) // _VEIN_SHARE | 1
        calm = cv2.morphologyEx(grey, cv2.MORPH_OPEN, np.ones((width, width), np.uint8))
        # Haze lifts the blacks. The range follows slowly, or a walker would change it.
        now = np.quantile(calm[::4, ::4], [0.0, 0.98])
        low, high = self._range = (
            now if self._range is None else self._range + _SETTLING * (now - self._range)
        )
        gain = min((_BRIGHTEST - _DARKEST) / (high - low + 1), _MOST_GAIN)
        return cv2.cvtColor(
            cv2.addWeighted(calm, gain, calm, 0, _BRIGHTEST - gain * high), cv2.COLOR_GRAY2BGR
        )
