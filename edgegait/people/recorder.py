"""Puts one camera's ended visits in the history, on a thread of its own."""

from __future__ import annotations

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from statistics import mean

import cv2

from edgegait.compute.arrays import Image
from edgegait.errors import StorageError
from edgegait.events import Visit
from edgegait.gait.embedding import PACKED, embedding_of
from edgegait.history.records import way_of
from edgegait.history.review import Evidence
from edgegait.history.store import History
from edgegait.people.photos import LEAST_QUALITY
from edgegait.pipeline import Pipeline
from edgegait.recognition.walks import NetworkMatcher, embeddings_key
from edgegait.recognition.wardrobe import new_walk
from edgegait.roster.store import Roster
from edgegait.storage.damage import DamagedError
from edgegait.tracking.visits import OpenVisit
from edgegait.traits.measures import measures
from edgegait.traits.regularity import fitted

_PICTURE_PX, _JPEG_QUALITY = 192, 80
_WORTH_ANOTHER = 1.1  # how much taller a body must have grown for a new picture
_log = logging.getLogger(__name__)


class Recorder:
    """`ask` is given each unnamed visit that the owner could answer for, with its picture."""

    def __init__(
        self, folder: Path, pipeline: Pipeline, ask: Callable[[Visit, bytes], None]
    ) -> None:
        self._pipeline, self._ask, self._roster = pipeline, ask, Roster(folder)
        self._history = History(self._roster)
        self._writer = ThreadPoolExecutor(1, "history")
        self._ended: dict[str, OpenVisit] = {}
        self._pictures: dict[str, tuple[int, Image]] = {}  # by visit, with the body's height
        pipeline.listeners.append(lambda visit: self._ended.update({visit.id: visit}))

    def see(self, frame: Image, detail: Image | None) -> None:
        """With review on, remember the largest whole view of each body."""
        pipeline, best = self._pipeline, {}
        if not (pipeline.settings.review_hours and pipeline.scene):
            return
        view, picture = pipeline.scene.view, frame if detail is None else detail
        for tracklet in pipeline.tracklets:
            visit, body = pipeline.open_visits.of_body(tracklet).id, tracklet.track.seen
            if kept := self._pictures.get(visit):
                best[visit] = kept
            if not body:
                continue
            box = body.box
            is_whole = min(box.left, box.top, view.right - box.right, view.bottom - box.bottom) > 0
            if not kept or (is_whole and box.height > _WORTH_ANOTHER * kept[0]):
                margin, zoom = box.height // 10, len(picture) / view.height
                left, top = (max(round(zoom * (side - margin)), 0) for side in box[:2])
                right, bottom = (round(zoom * (side + margin)) for side in box[2:])
                best[visit] = box.height * is_whole, _small(picture[top:bottom, left:right])
        self._pictures = best

    def note(self, visits: list[Visit]) -> None:
        """Takes the stamped messages of one frame."""
        ended, self._ended = self._ended, {}
        for visit in visits:
            if visit.phase == "ended" and self._pipeline.settings.history_s:
                _, picture = self._pictures.pop(visit.id, (0, None))
                job = self._writer.submit(self._write, visit, ended.get(visit.id), picture)
                job.add_done_callback(_report)

    def flush(self) -> None:
        """Wait until every visit so far is written."""
        self._writer.submit(lambda: None).result()

    def close(self) -> None:
        self._writer.shutdown()
        self._history.close()
        self._roster.close()

    def _write(self, visit: Visit, seen: OpenVisit | None, picture: Image | None) -> None:
        settings = self._pipeline.settings
        evidence = self._evidence(seen, picture) if seen and settings.review_hours else None
        # Only someone who agreed to `health`, and was seen from the side, has this trait.
        symmetry = _symmetry(seen) if seen and "gait" in visit.traits else None
        row = visit, way_of(visit.direction, settings.camera_side), evidence, symmetry
        try:
            self._history.add(*row)
        except DamagedError:  # An empty file has taken its place.
            self._history.add(*row)
        if evidence and evidence.picture and not visit.person:
            self._ask(visit, evidence.picture)

    def _evidence(self, visit: OpenVisit, picture: Image | None) -> Evidence:
        recogniser, tracklet, face = self._pipeline.recogniser, visit.tracklet, visit.face
        walk = photo = model = embedding = jpeg = None
        # Only a lone, clean and unbroken walk is surely one person's.
        is_spoilt = not tracklet or tracklet.doubt or tracklet.track.gap_ms >= 0 or visit.is_crowd
        if tracklet and tracklet.was_alone and visit.features and not is_spoilt:
            walk = new_walk(tracklet.walk(), "taught", self._pipeline.settings)
            if isinstance(recogniser.gait, NetworkMatcher):
                model = embeddings_key(recogniser.model)
                embedding = embedding_of(visit.features, tracklet.scene).astype(PACKED).tobytes()
        models = recogniser.face_models
        if models and face and face.embedding and face.embedding.quality >= LEAST_QUALITY:
            photo = models.photo(face.embedding)
        if face and face.portrait is not None:
            picture = _small(face.portrait)
        if picture is not None:
            quality = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
            jpeg = cv2.imencode(".jpg", picture, quality)[1].tobytes()
        return Evidence(jpeg, walk, photo, model, embedding)


def _small(picture: Image) -> Image:
    """A copy, since the ring takes its frame back."""
    scale = min(_PICTURE_PX / max(picture.shape[:2]), 1)
    size = [max(round(scale * side), 1) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _symmetry(visit: OpenVisit) -> float | None:
    legs = fitted(visit.tracklet.walk().cycles()) if visit.tracklet and not visit.is_crowd else []
    return mean(measures(each)["symmetry"] for each in legs) if legs else None


def _report(job: Future[None]) -> None:
    if error := job.exception():
        bug = None if isinstance(error, StorageError) else error
        _log.warning("%s; a visit is missing from the history", error, exc_info=bug)
