"""Draws masks, tracks and names on frames."""

from __future__ import annotations

from collections.abc import Iterable

import cv2
import numpy as np

from edgegait.arrays import Image
from edgegait.capture.writer import VideoWriter
from edgegait.events import Visit
from edgegait.visits.passage import Passage

_LEGIBLE_HEIGHT = 480
_COLOURS = {"known": (60, 200, 60), "stranger": (60, 60, 230), "undetermined": (40, 200, 240)}
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class Annotator:
    def __init__(self, video: VideoWriter) -> None:
        self._video = video
        self._decided: dict[str, Visit] = {}
        self._caption = ""

    def write(self, frame: Image, passages: Iterable[Passage], visits: list[Visit]) -> None:
        """`frame` is the BGR working frame."""
        for visit in visits:
            if visit.phase == "decided":
                self._decided[visit.id] = visit
            else:
                self._decided.pop(visit.id, None)
                self._caption = f"last visit: {visit.person or visit.reason or visit.status}"
        zoom = max(_LEGIBLE_HEIGHT // len(frame), 1)
        picture = cv2.resize(frame, None, fx=zoom, fy=zoom)
        for passage in passages:
            if passage.track.is_person:
                self._draw(picture, passage, zoom)
        for colour, offset in ((0, 0, 0), 1), ((255, 255, 255), 0):
            cv2.putText(
                picture, self._caption, (8 + offset, len(picture) - 10 + offset), _FONT, 0.6, colour
            )
        self._video.write(picture)

    def _draw(self, picture: Image, passage: Passage, zoom: int) -> None:
        track, visit = passage.track, self._decided.get(passage.id)
        colour = _COLOURS[visit.status if visit else "undetermined"]
        left, top, right, bottom = (side * zoom for side in track.box)
        if track.seen:
            body = cv2.resize(track.seen.mask, None, fx=zoom, fy=zoom) > 127
            pixels = picture[top:bottom, left:right]
            pixels[body] = pixels[body] // 2 + np.array(colour, np.uint8) // 2
        cv2.rectangle(picture, (left, top), (right, bottom), colour)
        label = f"{track.number} {visit.person or visit.status}" if visit else str(track.number)
        cv2.putText(picture, label, (max(left, 0), max(top - 5, 16)), _FONT, 0.6, colour, 2)
