"""Keeps the walks that a face vouches for, so that gait knows a person in each of their outfits."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing

from edgegait.config import Settings
from edgegait.gait.cycles import disjoint_spans
from edgegait.gait.walk import Walk
from edgegait.recognition.decision import Cue, belief, is_worth
from edgegait.recognition.matcher import GaitProbe
from edgegait.recognition.recogniser import Recogniser
from edgegait.roster.records import NewWalk
from edgegait.roster.store import Roster

_WRONG_WALK_COST = 100  # A wrong walk would go on giving wrong names.
_FAMILIAR_COST = 1000  # A walk that gait is this sure of has nothing new to teach.


def new_walk(walk: Walk, source: str, settings: Settings) -> NewWalk:
    cycles = len(disjoint_spans(walk.cycles()))
    return NewWalk(settings.device, source, cycles, walk.pack(), environment=settings.environment)


def is_sure(
    cues: Sequence[Cue], kind: str, person: str, enrolled: int, cost: float = _WRONG_WALK_COST
) -> bool:
    """Whether that kind of cue alone names the person."""
    beliefs = (belief([cue], enrolled) for cue in cues if cue.kind == kind and cue.may_name)
    return any(b.person == person and is_worth(b.probability, cost) for b in beliefs)


def learn_outfit(
    recogniser: Recogniser, person: str, cues: Sequence[Cue], probe: GaitProbe, walk: Walk
) -> None:
    """A new outfit is added. One that is known already is kept for longer."""
    settings, enrolled = recogniser.settings, recogniser.roster.count()
    if not (
        settings.learn_clothes_days and recogniser.gait and is_sure(cues, "face", person, enrolled)
    ):
        return
    # The matchers notice only changes that come through another connection.
    with closing(Roster(recogniser.roster.folder)) as roster:
        if not is_sure(cues, "gait", person, enrolled, _FAMILIAR_COST):
            roster.learn(person, new_walk(walk, "learnt", settings), settings.learn_clothes_days)
        elif known := recogniser.gait.nearest_walk(probe, person):
            roster.renew(known, settings.learn_clothes_days)
