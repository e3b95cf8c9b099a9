"""What a gait model carries in its file to turn comparisons into likelihood ratios."""

from __future__ import annotations

import msgspec
import numpy as np
from msgspec import Struct

from edgegait.compute.arrays import Floats
from edgegait.compute.runtime import shipped
from edgegait.errors import InputError
from edgegait.gait.embedding import Embedding
from edgegait.gait.network import GaitModel
from edgegait.recognition.body import compare_bodies
from edgegait.recognition.calibrator import Calibrator
from edgegait.recognition.cohort import Cohort
from edgegait.recognition.gallery import Gallery
from edgegait.recognition.similarity import ENOUGH_PEOPLE, Comparison, GaitComparer
from edgegait.recognition.site import Pool

_UNLIKE_MOMENTS_LATER = -1.0  # a log ratio
# Calibrators are fitted to simulated doors, and real ones surprise them. So every ratio is drawn
# towards zero by up to this much, which was chosen on real footage.
_MARGIN = 0.8
# A site's mean over few people is noisy, and taking it away can make two strangers look alike.
_LEARNING_MARGIN = 1.5
_ONE_WALK_MARGIN = 0.9  # is added for a person whose only walk cannot show how they vary


class GaitCalibration(Struct, frozen=True):
    gait: Calibrator
    body: Calibrator

    def log_ratios(self, probe: Embedding, gallery: Gallery, comparison: Comparison) -> Floats:
        """For each person of the gallery. Those off the shortlist get the worst of those on it."""
        ratios = self.gait(comparison.features)
        everyone = np.full(len(gallery.names), ratios.min())
        has_walk, features = compare_bodies(probe, gallery.only(comparison.people))
        ratios[has_walk] += self.body(features)
        everyone[comparison.people] = ratios
        is_noisy = 0 < comparison.site_people < ENOUGH_PEOPLE
        margin = np.where(is_noisy & (everyone > 0), _LEARNING_MARGIN, _MARGIN)
        if comparison.site_people:
            margin += _ONE_WALK_MARGIN * ((everyone > 0) & (np.bincount(gallery.owners) == 1))
        return np.asarray(everyone - margin * np.tanh(everyone / (2 * margin)))

    def are_two_people(self, a: Embedding, b: Embedding, cohort: Cohort) -> bool:
        """For two walks moments apart, which would be in the same clothes if they were one's."""
        gallery = Gallery([""], np.zeros(1, int), a[None])
        comparison = GaitComparer(gallery, cohort).compare(b, Pool())
        return bool(self.log_ratios(b, gallery, comparison)[0] < _UNLIKE_MOMENTS_LATER)


def calibration_in(model: GaitModel) -> GaitCalibration:
    """A model from version 0.1 carries none, and gets one that was fitted to that network."""
    text = model.metadata.get("calibration") or shipped("calibration-0.1.json").read_text()
    return msgspec.json.decode(text, type=GaitCalibration)


def cohort_in(model: GaitModel) -> Cohort:
    try:
        return msgspec.json.decode(model.metadata["cohort"], type=Cohort)
    except (KeyError, msgspec.MsgspecError) as error:
        raise InputError("the model has no cohort; make it with `edgegait export`") from error
