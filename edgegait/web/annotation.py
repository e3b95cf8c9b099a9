"""Draws masks, tracks and names on frames."""

from __future__ import annotations

import unicodedata

import cv2
import numpy as np

from edgegait.compute.arrays import Image
from edgegait.events import Visit
from edgegait.pipeline import Pipeline
from edgegait.vision.boxes import Box

_LEGIBLE_HEIGHT = 480
_COLOURS = {"known": (60, 200, 60), "stranger": (60, 60, 230), "undetermined": (40, 200, 240)}
_TINT = np.array([127, 110, 0], np.uint8)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class Annotator:
    def __init__(self, pipeline: Pipeline, *, has_caption: bool = True) -> None:
        self._pipeline, self._has_caption = pipeline, has_caption
        self._decided: dict[str, Visit] = {}
        self._caption = ""

    def note(self, visits: list[Visit]) -> None:
        for visit in visits:
            if visit.phase == "decided":
                self._decided[visit.id] = visit
            else:
                self._decided.pop(visit.id, None)
            if visit.phase == "ended" and self._has_caption:
                self._caption = f"last visit: {visit.person or visit.reason or visit.status}"

    def drawn(self, frame: Image) -> Image:
        """`frame` is the last that the pipeline took, in BGR."""
        pipeline, visits = self._pipeline, self._pipeline.open_visits
        view = pipeline.scene.view if pipeline.scene else Box(0, 0, *frame.shape[1::-1])
        zoom = max(_LEGIBLE_HEIGHT // view.height, 1)
        picture = cv2.resize(frame, (view.width * zoom, view.height * zoom))
        for body in pipeline.scene.bodies_at(pipeline.pacer.ms) if pipeline.scene else []:
            inside = cv2.resize(body.mask_in(view), picture.shape[1::-1]) > 127
            picture[inside] = picture[inside] // 2 + _TINT
        for tracklet in pipeline.tracklets:
            track = tracklet.track
            if (visit := visits.of_body(tracklet)).is_person and not visit.is_crowd:
                self._draw(picture, zoom, visit.id, track.box, str(track.number))
        for number, visit in visits.by_face.items():
            if visit.face:
                self._draw(picture, zoom, visit.id, visit.face.box, f"f{number}")
        for colour, offset in ((0, 0, 0), 1), ((255, 255, 255), 0):
            cv2.putText(
                picture, self._caption, (8 + offset, len(picture) - 10 + offset), _FONT, 0.6, colour
            )
        return picture

    def _draw(self, picture: Image, zoom: int, visit_id: str, box: Box, tag: str) -> None:
        visit = self._decided.get(visit_id)
        if visit and visit.person and not self._pipeline.recogniser.roster.uid(visit.person):
            visit = None  # They have just been forgotten.
        colour = _COLOURS[visit.status if visit else "undetermined"]
        left, top, right, bottom = (side * zoom for side in box)
        cv2.rectangle(picture, (left, top), (right, bottom), colour)
        # OpenCV's font has only ASCII.
        label = f"{tag} {visit.person or visit.status}" if visit else tag
        label = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
        cv2.putText(picture, label, (max(left, 0), max(top - 5, 16)), _FONT, 0.6, colour, 2)
