"""Matches faces against the roster's photos."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.compute.runtime import shipped
from edgegait.events import Reason
from edgegait.face.models import FaceEmbedding, FaceModels, photo_quality
from edgegait.recognition.calibrator import Calibrator
from edgegait.recognition.decision import Cue
from edgegait.recognition.gallery import Gallery
from edgegait.recognition.matcher import Matcher
from edgegait.roster.records import STORED
from edgegait.roster.store import Roster
from edgegait.storage.files import read_json

SIMILARITIES = 1
_UNSOURCED = 0.5  # stands in for a threshold where a face only supports the gait
_PRIOR_PEOPLE = 3
_CLEAR = 0.5


@cache
def face_calibrator() -> Calibrator:
    return read_json(shipped("face.json"), Calibrator)


def compare_faces(probe: FaceEmbedding, photos: Gallery, threshold: float) -> Floats:
    """A row of features for each person. Cosines are measured from the face model's threshold."""
    lengths = np.linalg.norm(photos.rows, axis=1)
    scores = photos.rows @ probe.vector  # A poor photo's vector is short, so it seldom wins.
    best = np.flatnonzero(scores == photos.best(scores)[photos.owners])
    best = best[np.unique(photos.owners[best], return_index=True)[1]]
    # Averaging portraits raises a look-alike's cosine too. The calibrator was fitted to single
    # photos, so it is given the portraits' mean cosine.
    cosines = probe.agreement * scores[best] / lengths[best]
    others = (cosines.sum() - cosines) / (len(cosines) - 1 + _PRIOR_PEOPLE)
    columns = (
        (cosines - threshold) / (1 - threshold),
        np.full(len(best), probe.quality),
        photo_quality(lengths[best]),
        others / threshold,  # It is high where one camera or light makes all faces alike.
    )
    return np.array(columns).T


class FaceMatcher(Matcher[FaceEmbedding]):
    def __init__(self, models: FaceModels, roster: Roster) -> None:
        self._model, self._threshold = models.embedder.name, models.manifest.threshold
        super().__init__(roster)

    def cue(self, probe: FaceEmbedding, photos: Gallery) -> Cue:
        features = compare_faces(probe, photos, self._threshold or _UNSOURCED)
        ratios = face_calibrator()(features)
        # Faces from one camera are more alike than those that the calibrator was fitted to.
        may_name = bool(self._threshold and features[ratios.argmax(), 0] >= 0)
        doubt: Reason | None = "face unclear" if probe.quality < _CLEAR else None
        return Cue("face", photos.names, ratios, may_name, doubt)

    def gallery(self, stored: Sequence[tuple[str, bytes]]) -> Gallery | None:
        return Gallery.of(stored, STORED, np.float32)

    def stored(self) -> list[tuple[str, bytes]]:
        return self._roster.photos(self._model)

    def _load(self) -> None:
        self._photos = self.gallery(self.stored())

    def _weigh(self, probe: FaceEmbedding) -> Cue | None:
        return self.cue(probe, self._photos) if self._photos else None
