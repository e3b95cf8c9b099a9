"""The calibration and the cohort, which a gait model carries in its file."""

from __future__ import annotations

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.gait.embedding import spread_of
from edgegait.gait.network import GaitModel
from edgegait.recognition.cohort import Cohort, PackedCohort
from edgegait.recognition.decision import Calibration
from edgegait.recognition.gallery import GaitGallery, view_allowance


def calibration_in(model: GaitModel) -> Calibration:
    return model.carried("thresholds", Calibration)


def cohort_in(model: GaitModel) -> Cohort:
    return Cohort(model.carried("cohort", PackedCohort))


def are_strangers(model: GaitModel, a: Floats, b: Floats) -> bool:
    """Whether two embeddings are too unlike to be one person's."""
    similarity = GaitGallery(b[None], np.zeros(1, int), cohort_in(model)).scores(a).discounted
    turned = abs(spread_of(a) - spread_of(b))
    return bool(similarity + view_allowance(turned) < calibration_in(model).unlike)
