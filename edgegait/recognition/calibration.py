"""What a gait model carries in its file to turn comparisons into likelihood ratios."""

from __future__ import annotations

import math

import msgspec
import numpy as np
from msgspec import Struct

from edgegait.compute.arrays import Floats, Integers
from edgegait.compute.runtime import shipped
from edgegait.errors import InputError
from edgegait.gait.embedding import Embedding
from edgegait.gait.network import GaitModel
from edgegait.recognition.body import compare_bodies
from edgegait.recognition.calibrator import Calibrator
from edgegait.recognition.cohort import Cohort
from edgegait.recognition.gallery import Gallery
from edgegait.recognition.similarity import Comparison, GaitComparer
from edgegait.recognition.site import Pool

_UNLIKE_MOMENTS_LATER = -1.0  # a log ratio
_BODY_CREDIT = 0.6  # In full, a matching height would name too many look-alikes.
_MARGIN_ONSET = 3.2  # It exceeds every margin, so a better match never gets a lower ratio.


class GaitCalibration(Struct, frozen=True):
    gait: Calibrator
    body: Calibrator

    def log_ratios(self, probe: Embedding, gallery: Gallery, comparison: Comparison) -> Floats:
        """For each person of the gallery. Those off the shortlist get the worst of those on it."""
        gait = self.gait(comparison.features)
        has_walk, features = compare_bodies(probe, comparison.shortlist)
        body, ratios = self.body(features), gait.copy()
        ratios[has_walk] += np.minimum(body, _BODY_CREDIT * body)
        margin = _margin(comparison.shortlist.counts)
        everyone = np.full(len(gallery.names), gait.min())
        everyone[comparison.people] = ratios - margin * np.tanh(ratios.clip(0) / _MARGIN_ONSET)
        return everyone

    def are_two_people(self, a: Embedding, b: Embedding, cohort: Cohort) -> bool:
        """For two walks moments apart, which would be in the same clothes if they were one's."""
        gallery = Gallery([""], np.zeros(1, int), a[None])
        comparison = GaitComparer(gallery, cohort).compare(b, Pool())
        return bool(self.log_ratios(b, gallery, comparison)[0] < _UNLIKE_MOMENTS_LATER)


def _margin(walks: Integers) -> Floats:
    """By how much a ratio in a person's favour is lowered. The terms were chosen on footage.

    There the calibrators are too bold with few people or few walks, and too shy with many.
    """
    return np.asarray(0.8 - 1.2 * math.log(min(len(walks), 10)) + 2 / walks)


def calibration_in(model: GaitModel) -> GaitCalibration:
    """A model from version 0.1 carries none, and gets one that was fitted to that network."""
    text = model.metadata.get("calibration") or shipped("calibration-0.1.json").read_text()
    return msgspec.json.decode(text, type=GaitCalibration)


def cohort_in(model: GaitModel) -> Cohort:
    try:
        return msgspec.json.decode(model.metadata["cohort"], type=Cohort)
    except (KeyError, msgspec.MsgspecError) as error:
        raise InputError("the model has no cohort; make it with `edgegait export`") from error
