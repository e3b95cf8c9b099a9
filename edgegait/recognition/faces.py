"""Matches faces against the roster's photos."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from edgegait.config import USUAL_COST
from edgegait.face.models import FaceEmbedding, FaceModels
from edgegait.recognition.decision import Calibration, Evidence, Verdict
from edgegait.recognition.gallery import Gallery, Scores
from edgegait.recognition.matcher import Matcher
from edgegait.roster.store import Roster

_SLOPE, _TIGHTENING = 25, 0.03
_UNSOURCED = 0.5  # stands in for a threshold where a face only supports the gait
_POOR_COSTS, _POOR_ALLOWS = 0.15, 0.5  # of cosine, at a quality of zero
_CLEAR = 0.5


class FaceMatcher(Matcher[FaceEmbedding]):
    def __init__(self, models: FaceModels, roster: Roster, cost: float = USUAL_COST) -> None:
        self._model, self._may_name = models.embedder.name, bool(models.manifest.threshold)
        known = models.manifest.threshold or _UNSOURCED
        even = known - math.log(USUAL_COST) / _SLOPE
        self._calibration = Calibration(None, known, _TIGHTENING, known * 0.65, 0, _SLOPE, even)
        super().__init__(roster, cost)

    def _load(self) -> None:
        self._photos = Gallery.of(self._roster.photos(self._model))

    def _weigh(self, probe: FaceEmbedding, *, final: bool) -> Evidence | None:
        if not (photos := self._photos):
            return None
        cosines, poor = photos.best(photos.vectors @ probe.vector), 1 - probe.quality
        scores = Scores(
            cosines, cosines - poor * _POOR_COSTS, np.full_like(cosines, poor * _POOR_ALLOWS)
        )
        evidence = self._calibration.weigh(scores, photos.names, final=final, cost=self._cost)
        verdict = evidence.verdict
        if not self._may_name:
            verdict = Verdict("undetermined", reason="too close to call")
        if verdict.reason and probe.quality < _CLEAR:
            verdict = Verdict("undetermined", reason="face unclear")
        # A poor face scores low even against its owner, which is no evidence against them.
        neutral = -math.log(len(cosines))
        odds = np.maximum(
            evidence.odds,
            np.minimum(evidence.odds + _SLOPE * poor * (_POOR_COSTS + _POOR_ALLOWS), neutral),
        )
        quality = min(probe.quality / _CLEAR, 1)
        return replace(
            evidence,
            odds=odds,
            kind="face",
            verdict=verdict,
            quality=quality,
            may_name=self._may_name,
        )
