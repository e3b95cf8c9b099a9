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
from edgegait.gait.cycles import apart
from edgegait.matchers.network import GaitModel
from edgegait.roster.store import NewWalk
from edgegait.visits.observer import Observer
from edgegait.visits.passage import Passage

_SHARED_VIEW_MS = 600
_MOST_PASSAGES = 200
_REMEDIES: dict[Reason | None, str] = {
    None: "nobody walks in it; give a video of the person walking past or toward a fixed camera",
    "too few steps": "it shows too few steps; film four or more, with the whole body in view",
    "feet out of view": "the feet are out of view; tilt the camera down or start further away",
    "head out of view": "the head is out of view; tilt the camera up or start further away",
    "too small": "the person is too small; walk nearer, or raise working_height",
    "too dark": "it is too dark; film in more light",
    "too few frames": "it has too few frames a second; gait needs ten",
    "overlapping": "something overlaps the person; film them alone, with nothing to push",
}


@dataclass(frozen=True)
class Take:
    walk: NewWalk
    vector: Floats


@dataclass(frozen=True)
class Clip:
    takes: list[Take]
    remedy: str | None  # if there is no take


def read_clip(
    name: str, frames: Iterable[tuple[Image, float]], settings: Settings, model: GaitModel
) -> Clip:
    """Raises InputError if the clip shows more than one person."""
    passages = passages_in(name, frames, settings)
    for a, b in combinations((passage.track for passage in passages), 2):
        if (start := max(a.first_ms, b.first_ms)) + _SHARED_VIEW_MS < min(a.last_ms, b.last_ms):
            raise InputError(
                f"{name}: two people are in view at {start / 1000:.1f} s; use a clip of the one person alone"
            )
    takes = []
    for passage in passages:
        walk = passage.walk()
        if (vector := model.embed_cycles(cycles := walk.cycles())) is not None:
            source = Path(name).name.encode(errors="replace").decode()
            takes.append(
                Take(NewWalk(settings.device, source, len(apart(cycles)), walk.pack()), vector)
            )
    if any(model.calibration.are_strangers(a.vector, b.vector) for a, b in combinations(takes, 2)):
        raise InputError(
            f"{name}: its walks seem to be of different people; use a clip of the one person alone"
        )
    reasons = Counter(passage.obstacle() for passage in passages)
    return Clip(
        takes, None if takes else _REMEDIES[max(reasons, key=reasons.__getitem__, default=None)]
    )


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
