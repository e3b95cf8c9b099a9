"""Known, stranger or undetermined, from how much a walk is like each enrolled person's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from edgegait.compute.arrays import Floats
from edgegait.config import USUAL_COST
from edgegait.events import Reason, Status
from edgegait.recognition.gallery import Scores

_SITE_SHARE = 0.75
_PRIOR_PEOPLE = 2  # how many people's worth the usual similarity counts for
MARGIN = 0.08
_MEASURED_ROSTER, _STEEPER = 20, 1.8
_EARLY_CAUTION = 0.04  # a walk under way is judged at every step, so it has several chances


@dataclass(frozen=True)
class Verdict:
    status: Status
    person: str | None = None
    confidence: float = 0.0
    reason: Reason | None = None


@dataclass(frozen=True)
class Evidence:
    """What one cue says."""

    names: Sequence[str]
    odds: Floats  # for each of them against a stranger, in logs
    verdict: Verdict  # by this cue alone
    kind: str = "gait"
    quality: float = 1.0  # its weight beside another cue
    may_name: bool = True

    @property
    def likeliest(self) -> str:
        return self.names[int(self.odds.argmax())]


def normalised_score(scores: Scores, usual: float | None) -> Floats:
    """The best similarity of each row, less a share of how much more alike than usual the rest are.

    A camera at which everybody looks alike thus raises the threshold by itself.
    """
    if usual is None:
        return np.asarray(scores.discounted.max(axis=-1))
    rest, others = (
        scores.lenient.sum(axis=-1) - scores.lenient.max(axis=-1),
        scores.plain.shape[-1] - 1,
    )
    excess = (rest - others * usual) / (others + _PRIOR_PEOPLE)
    score: Floats = scores.discounted.max(axis=-1) - _SITE_SHARE * excess
    return score


def crowding(people: int) -> float:
    """The log of a roster's size; more past the sizes measured, which hold too few look-alikes."""
    return math.log(people) + _STEEPER * max(math.log(people / _MEASURED_ROSTER), 0)


class Calibration(Struct, frozen=True):
    """Measured on people that the model was not trained on, and carried in its file."""

    usual: float | None  # the mean similarity of two different people at one camera, if known
    known: float  # the normalised_score that names someone in a roster of one
    tightening: float  # added to it each time that the roster grows e-fold
    stranger: float  # below this normalised_score, the walk is nobody's
    unlike: float  # below this similarity, two walks in one clip are two people's
    slope: float  # log odds of being enrolled, a unit of normalised_score
    even: float  # the normalised_score at even odds, in a roster of one
    unfamiliar: float = 0  # added for a roster too small to show how alike its camera makes people

    def weigh(
        self, scores: Scores, names: Sequence[str], *, final: bool, cost: float = USUAL_COST
    ) -> Evidence:
        """`cost` is that of a wrong name, in missed names."""
        similarity = scores.discounted
        score, caution = float(normalised_score(scores, self.usual)), 0 if final else _EARLY_CAUTION
        crowded = score - self.tightening * crowding(len(names)) - self.unfamiliar / len(names)
        behind, best = similarity.max() - similarity, int(similarity.argmax())
        odds = self.slope * (crowded - behind - self.even)
        enrolled = math.exp(-np.logaddexp(0, -odds[best]))
        threshold = self.known + caution + math.log(cost / USUAL_COST) / self.slope
        at_best = score + scores.lenient[best] - similarity[best] + scores.allowance[best]
        if crowded >= threshold and np.count_nonzero(behind < MARGIN) == 1:
            verdict = Verdict(
                "known", names[best], enrolled / float(np.exp(odds - odds[best]).sum())
            )
        elif at_best < self.stranger - 2 * caution and enrolled < 0.5:
            verdict = Verdict("stranger", confidence=1 - enrolled)
        else:
            verdict = Verdict("undetermined", reason="too close to call")
        return Evidence(names, odds, verdict)
