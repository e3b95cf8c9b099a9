"""Crops heads from full-size frames, and searches them for faces without delaying the gait path."""

from __future__ import annotations

from concurrent.futures import Executor, Future

import cv2

from edgegait.compute.arrays import Image
from edgegait.face.detector import SMALLEST_FACE_PX
from edgegait.face.models import FaceModels
from edgegait.face.tracker import Body, Crop, FaceTrack, FaceTracker, Search
from edgegait.vision.background import Background
from edgegait.vision.boxes import Box, merged
from edgegait.vision.detector import Detection

_EVERY_MS = 120
_FACES_IN_A_BODY = 9
_HEAD_PX, _GROUP_PX = 128, 320  # the sizes at which one head, or several, are searched for


class FaceScheduler:
    """Runs at most one face search at a time, and skips the frames that arrive meanwhile."""

    def __init__(self, models: FaceModels, executor: Executor) -> None:
        self.tracks: list[FaceTrack] = []  # those in view
        self._tracker, self._executor = FaceTracker(models), executor
        self._job: Future[list[FaceTrack]] | None = None
        self._searched_ms = -_EVERY_MS

    def search(
        self,
        detail: Image,
        ms: int,
        background: Background,
        detections: list[Detection],
        bodies: list[Body],
    ) -> list[FaceTrack]:
        """Start a search if one is due, and return the tracks of any that has just finished."""
        news = self._collect()
        if not self._job and abs(ms - self._searched_ms) >= _EVERY_MS:
            zoom = len(detail) / len(background.image)
            crops = self._crops(detail, zoom, detections, len(background.image))
            if crops or self.tracks:
                self._searched_ms = ms
                search = Search(ms, zoom, crops, bodies, background.changed, background.step)
                self._job = self._executor.submit(self._tracker.update, search)
        return news + self._collect()

    def finish(self) -> list[FaceTrack]:
        news = self._collect(wait=True) + self._tracker.finish()
        self.tracks, self._searched_ms = [], -_EVERY_MS
        return news

    def _collect(self, *, wait: bool = False) -> list[FaceTrack]:
        if not self._job or not (wait or self._job.done()):
            return []
        news, self._job = self._job.result(), None
        self.tracks = [head for head in news if not head.ended]
        return news

    def _crops(
        self, detail: Image, zoom: float, detections: list[Detection], rows: int
    ) -> list[Crop]:
        regions = [head.box.grown(head.box.height, head.box.height) for head in self.tracks]
        has_group = False
        for body in detections:
            box = body.box
            is_whole = body.alone and box.bottom < rows
            if box.height * zoom >= SMALLEST_FACE_PX * (_FACES_IN_A_BODY if is_whole else 5):
                box = box._replace(bottom=box.top + box.height // 4) if is_whole else box
                regions.append(box.grown(*[body.box.height // 12] * 2))
                has_group |= not is_whole
        regions = merged(regions, Box.overlap)
        size = _GROUP_PX if has_group or len(regions) < len(self.tracks) else _HEAD_PX
        crops = []
        for region in regions:
            box = Box(*(max(round(side * zoom), 0) for side in region))
            if (part := detail[box.pixels]).size:
                colour = (
                    part.copy()
                    if part.shape[2:] == (3,)
                    else cv2.cvtColor(part, cv2.COLOR_GRAY2BGR)
                )
                crops.append(Crop(colour, box, size))
        return crops
