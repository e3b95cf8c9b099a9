"""Finds one person's walks in clips, for the roster."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from edgegait.arrays import Floats, Image
from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.events import Reason
from edgegait.gait.cycles import Cycle, apart
from edgegait.gait.walk import Walk
from edgegait.matchers.network import GaitModel
from edgegait.roster.records import NewWalk
from edgegait.visits.observer import Observer
from edgegait.visits.passage import Passage

_MOST_PASSAGES = 200
_ALONE = "film the one person alone"
REMEDIES: dict[Reason | None, str] = {
    None: "nobody walks in it; give a video of the person walking past or toward a fixed camera",
    "too few steps": "it shows too few steps; film four or more, with the whole body in view",
    "feet out of view": "the feet are out of view; tilt the camera down or start further away",
    "head out of view": "the head is out of view; tilt the camera up or start further away",
    "too small": "the person is too small; walk nearer, or raise working_height",
    "too dark": "it is too dark; film in more light",
    "changing light": "the light keeps changing; film in steady light",
    "too few frames": "it has too few frames a second; gait needs ten",
    "overlapping": "something overlaps the person; film them alone, with nothing to push",
}


@dataclass(frozen=True)
class Take:
    walk: NewWalk
    signature: Floats


@dataclass(frozen=True)
class Clip:
    takes: list[Take]
    remedy: str | None  # if there is no take


def read_clip(
    name: str, frames: Iterable[tuple[Image, float]], settings: Settings, model: GaitModel
) -> Clip:
    """Raises InputError if the clip shows more than one person."""
    passages = passages_in(name, frames, settings)
    if shared := next((passage for passage in passages if not passage.was_alone), None):
        raise InputError(
            f"{name}: two people are in view after {shared.track.first_ms / 1000:.1f} s; {_ALONE}"
        )
    takes = _agreeing_takes(name, passages, settings, model)
    return Clip(takes, None if takes else _remedy(passages))


def lone_takes(passages: list[Passage], settings: Settings, model: GaitModel) -> list[Take]:
    """For enrolling at a door, where others may come by: the walks with nobody else in view."""
    alone = [passage for passage in passages if passage.was_alone]
    if takes := _agreeing_takes("live", alone, settings, model):
        return takes
    raise InputError(
        "no usable cycle:"
        f" {_remedy(alone) if alone or not passages else 'nobody was alone in view'}"
    )


def new_walk(walk: Walk, cycles: list[Cycle], source: str, settings: Settings) -> NewWalk:
    return NewWalk(
        settings.device, source, len(apart(cycles)), walk.pack(), environment=settings.environment
    )


def _agreeing_takes(
    name: str, passages: list[Passage], settings: Settings, model: GaitModel
) -> list[Take]:
    source, takes = Path(name).name.encode(errors="replace").decode(), []
    for walk in (passage.walk() for passage in passages):
        if (signature := model.signature(cycles := walk.cycles())) is not None:
            takes.append(Take(new_walk(walk, cycles, source, settings), signature))
    if any(model.are_strangers(a.signature, b.signature) for a, b in combinations(takes, 2)):
        raise InputError(f"{name}: the walks seem to be of different people; {_ALONE}")
    return takes


def _remedy(passages: list[Passage]) -> str:
    reasons = Counter(passage.obstacle() for passage in passages)
    return REMEDIES[max(reasons, key=reasons.__getitem__, default=None)]


def passages_in(
    name: str, frames: Iterable[tuple[Image, float]], settings: Settings
) -> list[Passage]:
    observer, people = Observer(settings), []
    for frame, seconds in frames:
        people += [
            p.passage
            for p in observer.process(frame, seconds)
            if p.ended and p.passage.track.is_person
        ]
        if len(people) > _MOST_PASSAGES:
            raise InputError(f"{name}: more than {_MOST_PASSAGES} walks; use a shorter clip")
    return people + [p.passage for p in observer.finish() if p.passage.track.is_person]
