"""Draws masks, tracks and names on frames."""

from __future__ import annotations

import cv2
import numpy as np

from edgegait.arrays import Image
from edgegait.events import Visit
from edgegait.pipeline import Pipeline
from edgegait.vision.boxes import Box

_LEGIBLE_HEIGHT = 480
_COLOURS = {"known": (60, 200, 60), "stranger": (60, 60, 230), "undetermined": (40, 200, 240)}
_TINT = np.array([127, 110, 0], np.uint8)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class Annotator:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._decided: dict[str, Visit] = {}
        self._caption = ""

    def note(self, visits: list[Visit]) -> None:
        for visit in visits:
            if visit.phase == "decided":
                self._decided[visit.id] = visit
            else:
                self._decided.pop(visit.id, None)
                self._caption = f"last visit: {visit.person or visit.reason or visit.status}"

    def drawn(self, frame: Image) -> Image:
        """`frame` is the last that the pipeline took, in BGR."""
        observer, cases = self._pipeline.observer, self._pipeline.cases
        view = observer.watcher.view if observer.watcher else Box(0, 0, *frame.shape[1::-1])
        zoom = max(_LEGIBLE_HEIGHT // view.height, 1)
        picture = cv2.resize(frame, (view.width * zoom, view.height * zoom))
        for body in observer.bodies:
            inside = cv2.resize(body.mask_in(view), picture.shape[1::-1]) > 127
            picture[inside] = picture[inside] // 2 + _TINT
        for track, passage in observer.passages.items():
            if (case := cases.of_body(passage)).is_person and not case.is_crowd:
                self._draw(picture, zoom, case.id, track.box, str(track.number))
        for number, case in cases.by_head.items():
            if case.head:
                self._draw(picture, zoom, case.id, case.head.box, f"f{number}")
        for colour, offset in ((0, 0, 0), 1), ((255, 255, 255), 0):
            cv2.putText(
                picture, self._caption, (8 + offset, len(picture) - 10 + offset), _FONT, 0.6, colour
            )
        return picture

    def _draw(self, picture: Image, zoom: int, case: str, box: Box, tag: str) -> None:
        visit = self._decided.get(case)
        colour = _COLOURS[visit.status if visit else "undetermined"]
        left, top, right, bottom = (side * zoom for side in box)
        cv2.rectangle(picture, (left, top), (right, bottom), colour)
        label = f"{tag} {visit.person or visit.status}" if visit else tag
        cv2.putText(picture, label, (max(left, 0), max(top - 5, 16)), _FONT, 0.6, colour, 2)
