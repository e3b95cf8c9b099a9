"""Cuts heads out of full-size frames, and has them looked at without holding up the gait path."""

from __future__ import annotations

from concurrent.futures import Executor, Future

import cv2

from edgegait.arrays import Image
from edgegait.face.detector import SMALLEST_FACE_PX
from edgegait.face.heads import Body, Crop, Head, Heads, Look
from edgegait.face.models import FaceModels
from edgegait.vision.boxes import Box, merged
from edgegait.vision.watcher import Watcher

_EVERY_MS = 120
_FACES_IN_A_BODY = 9
_HEAD_PX, _GROUP_PX = 128, 320  # the sizes at which one head, or several, are searched for


class Lookout:
    """At most one look is under way. Frames that come meanwhile are passed over."""

    def __init__(self, models: FaceModels, executor: Executor) -> None:
        self.heads: list[Head] = []  # those in view
        self._follower, self._executor = Heads(models), executor
        self._job: Future[list[Head]] | None = None
        self._looked_ms = -_EVERY_MS

    def look(self, detail: Image, ms: int, watcher: Watcher, bodies: list[Body]) -> list[Head]:
        """The heads of any look that has just been completed."""
        news = self._collect()
        if not self._job and abs(ms - self._looked_ms) >= _EVERY_MS:
            zoom, background = len(detail) / watcher.view.height, watcher.background
            crops = self._crops(detail, zoom, watcher)
            if crops or self.heads:
                self._looked_ms = ms
                look = Look(ms, zoom, crops, bodies, background.changed, background.step)
                self._job = self._executor.submit(self._follower.look, look)
        return news + self._collect()

    def finish(self) -> list[Head]:
        news = self._collect(wait=True) + self._follower.finish()
        self.heads, self._looked_ms = [], -_EVERY_MS
        return news

    def _collect(self, *, wait: bool = False) -> list[Head]:
        if not self._job or not (wait or self._job.done()):
            return []
        news, self._job = self._job.result(), None
        self.heads = [head for head in news if not head.ended]
        return news

    def _crops(self, detail: Image, zoom: float, watcher: Watcher) -> list[Crop]:
        regions = [head.box.grown(head.box.height, head.box.height) for head in self.heads]
        has_group = False
        for body in watcher.bodies:
            box = body.box
            is_whole = body.upright and body.alone and box.bottom < watcher.view.bottom
            if box.height * zoom >= SMALLEST_FACE_PX * (_FACES_IN_A_BODY if is_whole else 5):
                box = box._replace(bottom=box.top + box.height // 4) if is_whole else box
                regions.append(box.grown(*[body.box.height // 12] * 2))
                has_group |= not is_whole
        regions = merged(regions, Box.overlap)
        size = _GROUP_PX if has_group or len(regions) < len(self.heads) else _HEAD_PX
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
