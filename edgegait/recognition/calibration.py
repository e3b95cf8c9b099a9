"""What a gait model carries in its file to turn comparisons into likelihood ratios."""

from __future__ import annotations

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
_HEAD_ON = 0.35


class GaitCalibration(Struct, frozen=True):
    gait: Calibrator
    body: Calibrator

    def log_ratios(self, probe: Embedding, gallery: Gallery, comparison: Comparison) -> Floats:
        """For each person of the gallery. Those off the shortlist get the worst of those on it."""
        ratios = self.gait(comparison.features)
        everyone = np.full(len(gallery.names), ratios.min())
        has_walk, features = compare_bodies(probe, comparison.shortlist)
        ratios[has_walk] += self.body(features)
        everyone[comparison.people] = ratios
        margin = _margin(comparison.site_people, gallery.counts, float(probe["side_on"]))
        return np.asarray(everyone - margin * np.tanh(everyone.clip(0) / (2 * margin)))

    def are_two_people(self, a: Embedding, b: Embedding, cohort: Cohort) -> bool:
        """For two walks moments apart, which would be in the same clothes if they were one's."""
        gallery = Gallery([""], np.zeros(1, int), a[None])
        comparison = GaitComparer(gallery, cohort).compare(b, Pool())
        return bool(self.log_ratios(b, gallery, comparison)[0] < _UNLIKE_MOMENTS_LATER)


def _margin(others: float, walks: Integers, side_on: float) -> Floats:
    """By how much a ratio in a person's favour is lowered. The terms were chosen on footage.

    Calibrators are fitted to simulated doors, and others surprise them most with few people to
    compare, with few walks, and with a wardrobe seen head-on, where an outline is mostly clothes.
    """
    wardrobe = (walks - 4).clip(0, 4) * (side_on < _HEAD_ON)
    return np.asarray(0.25 + 1 / (1 + others) + 0.6 / walks + 0.35 * wardrobe)


def calibration_in(model: GaitModel) -> GaitCalibration:
    """A model from version 0.1 carries none, and gets one that was fitted to that network."""
    text = model.metadata.get("calibration") or shipped("calibration-0.1.json").read_text()
    return msgspec.json.decode(text, type=GaitCalibration)


def cohort_in(model: GaitModel) -> Cohort:
    try:
        return msgspec.json.decode(model.metadata["cohort"], type=Cohort)
    except (KeyError, msgspec.MsgspecError) as error:
        raise InputError("the model has no cohort; make it with `edgegait export`") from error
