"""One verdict from the likelihood ratios of all cues, by the least expected cost.

Half of all visitors are taken to be strangers, and the enrolled people share the other half.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.config import USUAL_COST
from edgegait.events import Likeliest, Reason, Status

FALSE_ALARM_COST = 13.0  # in missed alarms, as `false_accept_cost` is in missed names
_EARLY_COST = 3  # A walk under way is judged at every step, so a mistake has several chances.


class Cue(NamedTuple):
    """What one kind of evidence says. People whom it does not list are left as likely as before."""

    kind: Literal["gait", "face"]
    names: Sequence[str]
    log_ratios: Floats  # for each of them, against a stranger
    may_name: bool = True  # False for a face below its model's threshold, or without one
    doubt: Reason | None = None  # why it is weak, if that is known


@dataclass(frozen=True)
class Verdict:
    status: Status
    person: str | None = None
    confidence: float = 0.0
    reason: Reason | None = None
    likeliest: Likeliest | None = None


class Belief(NamedTuple):
    person: str  # the most probable of the enrolled people
    probability: float
    stranger: float


def belief(cues: Sequence[Cue], enrolled: int) -> Belief:
    names, ratios = cues[0].names, cues[0].log_ratios
    if len(cues) > 1:
        index = {name: i for i, name in enumerate(dict.fromkeys(n for c in cues for n in c.names))}
        names, ratios = list(index), np.zeros(len(index))
        for cue in cues:
            ratios[[index[name] for name in cue.names]] += cue.log_ratios
    enrolled = max(enrolled, len(names))
    weights = np.exp(ratios.clip(-50, 50))
    total = float(weights.sum()) + (enrolled - len(names)) + enrolled
    return Belief(names[int(ratios.argmax())], float(weights.max()) / total, enrolled / total)


def decide(
    cues: Sequence[Cue],
    enrolled: int,
    cost: float = USUAL_COST,
    *,
    final: bool = True,
    spoilt: Reason | None = None,
) -> Verdict:
    """`cost` is that of a wrong name. `spoilt` is what the tracker saw spoil the outlines."""
    if not cues:
        return Verdict(
            "undetermined", reason="roster incomplete" if enrolled else "nobody enrolled"
        )
    person, probability, stranger = belief(cues, enrolled)
    caution = 1 if final else _EARLY_COST
    if is_worth(probability, cost * caution):
        verdict = Verdict("known", person, probability)
    elif is_worth(stranger, FALSE_ALARM_COST * caution):
        verdict = Verdict("stranger", confidence=stranger)
    else:
        likeliest = Likeliest(person, round(probability, 3)) if probability > 0.5 else None
        verdict = Verdict(
            "undetermined", reason=_reason(cues, enrolled, likeliest), likeliest=likeliest
        )
    veto = _veto(verdict, cues, enrolled, cost, spoilt)
    return Verdict("undetermined", reason=veto) if veto else verdict


def is_worth(probability: float, cost: float) -> bool:
    """Whether an answer is expected to cost less than withholding it."""
    return probability >= cost * (1 - probability)


def _veto(
    verdict: Verdict, cues: Sequence[Cue], enrolled: int, cost: float, spoilt: Reason | None
) -> Reason | None:
    """The cases that no calibrator was fitted to, in which its ratios cannot be trusted."""
    if len(cues) > 1:
        alone = [belief([cue], enrolled) for cue in cues]
        # A higher cost must not hide a disagreement, and so give a name.
        named = {b.person for b in alone if is_worth(b.probability, min(cost, USUAL_COST))}
        if len(named | {verdict.person} - {None}) > 1 or (named and verdict.status == "stranger"):
            return "face and gait disagree"
    elif spoilt == "changing light" or (spoilt and verdict.status != "known"):
        return spoilt if cues[0].kind == "gait" else None
    if verdict.person and not _is_likely(verdict.person, [c for c in cues if c.may_name], enrolled):
        return "too close to call"
    return None


def _is_likely(person: str, cues: Sequence[Cue], enrolled: int) -> bool:
    """Whether these cues make the person more likely than not."""
    return bool(cues) and (b := belief(cues, enrolled)).person == person and b.probability > 0.5


def _reason(cues: Sequence[Cue], enrolled: int, likeliest: Likeliest | None) -> Reason:
    """What would help most."""
    listed = len({name for cue in cues for name in cue.names})
    if listed < enrolled and is_worth(belief(cues, listed).stranger, 1):
        return "roster incomplete"
    doubts = (cue.doubt for cue in cues if cue.doubt != "door still learning" or likeliest)
    return next(filter(None, doubts), "too close to call")


def log_odds_needed(enrolled: int, cost: float = USUAL_COST) -> float:
    """The log ratio that names one of so many people, if the rest are ruled out."""
    return math.log(cost * enrolled)
