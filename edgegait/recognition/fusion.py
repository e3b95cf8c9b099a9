"""One verdict from gait and face, by Bayes risk."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from edgegait.recognition.decision import Evidence, Verdict

# The least likelihood ratio that a cue may give, in logs: a coat makes any gait unlike itself.
_FLOORS = {"gait": -0.5, "face": -6.0}
_SLIGHT = 0.4  # a doubt this small takes away no name that one cue gives by itself
_SURE = 0.99
_EARLY_CAUTION = 2.5  # times the cost


def fuse(
    cues: Sequence[Evidence], roster: Callable[[], set[str]], cost: float, *, final: bool
) -> Verdict:
    """A name is given when the expected cost of giving it is below that of withholding it."""
    named = {cue.verdict.person for cue in cues} - {None}
    if len(named) > 1:
        return Verdict("undetermined", reason="face and gait disagree")
    verdict = (
        cues[0].verdict
        if len(cues) == 1
        else _jointly(cues, cost * (1 if final else _EARLY_CAUTION))
    )
    if verdict.person and named - {verdict.person}:
        return Verdict("undetermined", reason="face and gait disagree")
    if verdict.status == "stranger":
        # Someone with only a photo is no stranger to gait, nor someone with only walks to a face.
        excluded = set().union(*(cue.names for cue in cues if cue.verdict.status == "stranger"))
        if not roster() <= excluded:
            return Verdict("undetermined", reason="roster incomplete")
    return verdict


def _jointly(cues: Sequence[Evidence], cost: float) -> Verdict:
    names = {name: i for i, name in enumerate(dict.fromkeys(n for cue in cues for n in cue.names))}
    odds = np.full(len(names), -math.log(len(names)))  # of each against a stranger, in logs
    for cue in cues:
        ratios = np.maximum(cue.odds + math.log(len(cue.names)), _FLOORS[cue.kind])
        odds[[names[name] for name in cue.names]] += cue.quality * ratios
    chances = np.exp(odds - np.logaddexp(0, np.logaddexp.reduce(odds)))
    best, enrolled = list(names)[odds.argmax()], float(chances.sum())
    is_vouched = any(cue.may_name and cue.likeliest == best for cue in cues)
    # A cue that names them by itself has already ruled out the rest of the roster.
    if alone := [cue.odds.max() for cue in cues if cue.verdict.person == best]:
        is_enough = odds.max() >= min(math.log(cost), max(alone) - _SLIGHT)
    else:
        is_enough = chances.max() >= cost * (1 - chances.max())
    if is_vouched and is_enough:
        return Verdict("known", best, float(chances.max()))
    statuses = {cue.verdict.status for cue in cues}
    if "stranger" in statuses and "known" not in statuses and enrolled < 0.5:
        return Verdict("stranger", confidence=1 - enrolled)
    return Verdict(
        "undetermined",
        reason="face and gait disagree"
        if "known" in statuses and "stranger" in statuses
        else "too close to call",
    )


def teaches(cues: Sequence[Evidence], person: str) -> bool:
    """Whether the face alone is sure of them, and the gait has something to learn."""
    sure = {c.kind for c in cues if c.verdict.person == person and c.verdict.confidence >= _SURE}
    return sure == {"face"}
