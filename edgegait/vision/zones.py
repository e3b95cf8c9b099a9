"""The part of the picture in which people count."""

from __future__ import annotations

import cv2
import numpy as np

from edgegait.config import Polygon, Settings
from edgegait.vision.boxes import Box


class Zones:
    def __init__(self, settings: Settings, view: Box) -> None:
        def corners(polygon: Polygon) -> list[np.ndarray]:
            return [np.rint(np.array(polygon) * (view.width, view.height)).astype(np.int32)]

        self._watched = np.full((view.height + 1, view.width + 1), not settings.zone, np.uint8)
        if settings.zone:
            cv2.fillPoly(self._watched, corners(settings.zone), 1)
        for polygon in settings.ignore:
            cv2.fillPoly(self._watched, corners(polygon), 0)

    def hold(self, body: Box) -> bool:
        """Whether the body's feet are in the watched area."""
        rows, columns = self._watched.shape
        row, column = min(body.bottom, rows - 1), min((body.left + body.right) // 2, columns - 1)
        return bool(self._watched[max(row, 0), max(column, 0)])
