"""Measures a model's thresholds on people that it was not trained on."""

from __future__ import annotations

import numpy as np
from scipy.optimize import minimize

from edgegait.compute.arrays import Floats
from edgegait.errors import InputError
from edgegait.gait.embedding import shape_of
from edgegait.lab.trials import Embedded, random_trials
from edgegait.recognition.cohort import Cohort, PackedCohort
from edgegait.recognition.decision import Calibration, crowding, normalised_score

FEWEST_PEOPLE = 8
_LET_THROUGH = 0.003  # of strangers: well under the 1% promised, since other people are other
_CALLED_STRANGER = 0.9  # of strangers, at a household's roster
_UNFAMILIAR = 0.07  # about how much more alike people look at cameras that were not trained on
_HOUSEHOLD = 6
_ROSTERS = 40


def cohort_of(rendered: Floats, walks: Embedded) -> PackedCohort:
    closeness = Cohort(PackedCohort.of(rendered, 0)).closeness(shape_of(walks.embeddings))
    return PackedCohort.of(rendered, float(np.quantile(closeness, 0.9)))


def calibrate(walks: Embedded, cohort: Cohort) -> Calibration:
    people = len(np.unique(walks.person[walks.enrolled]))
    if people < FEWEST_PEOPLE:
        raise InputError(f"thresholds need {FEWEST_PEOPLE} validation people or more, not {people}")
    sizes = np.unique(np.geomspace(1, people * 0.7, 6).astype(int))
    household = min(_HOUSEHOLD, sizes[-1])
    trials = {size: random_trials(walks, cohort, size, _ROSTERS) for size in {*sizes, household}}
    pairs = trials[1].similarity[trials[1].is_stranger]
    usual = float(pairs.mean())
    strangers = {n: normalised_score(t.scores, usual)[t.is_stranger] for n, t in trials.items()}
    thresholds = np.array([np.quantile(strangers[size], 1 - _LET_THROUGH) for size in sizes])
    crowded = np.array([crowding(size) for size in sizes])
    tightening = max(float(np.polyfit(crowded, thresholds, 1)[0]), 0.01)
    enrolled = [
        normalised_score(t.scores, usual)[t.is_first] - tightening * crowding(n)
        for n, t in trials.items()
    ]
    slope, even = _logistic(
        np.concatenate(enrolled),
        np.concatenate([s - tightening * crowding(n) for n, s in strangers.items()]),
    )
    return Calibration(
        usual=usual,
        known=float((thresholds - tightening * crowded).max()),
        tightening=tightening,
        stranger=float(np.quantile(strangers[household], _CALLED_STRANGER)),
        unlike=float(np.quantile(pairs, 0.85)),
        slope=slope,
        even=even,
        unfamiliar=_UNFAMILIAR,
    )


def _logistic(enrolled: Floats, strangers: Floats) -> tuple[float, float]:
    """The slope and the point of even odds, if half of all visits are strangers'."""

    def loss(line: Floats) -> float:
        misses = np.logaddexp(0, -line[0] * (enrolled - line[1])).mean()
        return float(misses + np.logaddexp(0, line[0] * (strangers - line[1])).mean())

    slope, even = minimize(loss, [15, 0.5], method="Nelder-Mead", bounds=[(1, 100), (-1, 1)]).x
    return float(slope), float(even)
