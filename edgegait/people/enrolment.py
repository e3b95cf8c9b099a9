"""Finds one person's walks in clips, for the roster."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from edgegait.compute.arrays import Floats, Image
from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.gait.network import GaitModel
from edgegait.people.advice import REMEDIES
from edgegait.pipeline import Pipeline
from edgegait.recognition.carried import are_strangers
from edgegait.recognition.walks import new_walk
from edgegait.roster.records import NewWalk
from edgegait.tracking.tracklet import Tracklet

_MOST_TRACKLETS = 200
_ALONE = "film the one person alone"
_NOBODY = "nobody walks in it; give a video of the person walking past or toward a fixed camera"


@dataclass(frozen=True)
class EmbeddedWalk:
    walk: NewWalk
    embedding: Floats


@dataclass(frozen=True)
class Clip:
    takes: list[EmbeddedWalk]
    remedy: str | None  # if there is no take


def read_clip(
    name: str, frames: Iterable[tuple[Image, float]], settings: Settings, model: GaitModel
) -> Clip:
    """Raises InputError if the clip shows more than one person."""
    tracklets = tracklets_in(name, frames, settings)
    if shared := next((tracklet for tracklet in tracklets if not tracklet.was_alone), None):
        raise InputError(
            f"{name}: two people are in view after {shared.track.first_ms / 1000:.1f} s; {_ALONE}"
        )
    takes = _agreeing_takes(name, tracklets, settings, model)
    return Clip(takes, None if takes else _remedy(tracklets))


def lone_takes(
    tracklets: list[Tracklet], settings: Settings, model: GaitModel
) -> list[EmbeddedWalk]:
    """For enrolling at a door, where others may come by: the walks with nobody else in view."""
    alone = [tracklet for tracklet in tracklets if tracklet.was_alone]
    if takes := _agreeing_takes("live", alone, settings, model):
        return takes
    raise InputError(
        "no usable cycle:"
        f" {_remedy(alone) if alone or not tracklets else 'nobody was alone in view'}"
    )


def _agreeing_takes(
    name: str, tracklets: list[Tracklet], settings: Settings, model: GaitModel
) -> list[EmbeddedWalk]:
    source, takes = Path(name).name.encode(errors="replace").decode(), []
    for walk in (tracklet.walk() for tracklet in tracklets):
        if (embedding := model.embedding(cycles := walk.cycles())) is not None:
            takes.append(EmbeddedWalk(new_walk(walk, cycles, source, settings), embedding))
    if any(are_strangers(model, a.embedding, b.embedding) for a, b in combinations(takes, 2)):
        raise InputError(f"{name}: the walks seem to be of different people; {_ALONE}")
    return takes


def _remedy(tracklets: list[Tracklet]) -> str:
    reasons = Counter(tracklet.obstacle() for tracklet in tracklets)
    return REMEDIES[reasons.most_common(1)[0][0]] if reasons else _NOBODY


def tracklets_in(
    name: str, frames: Iterable[tuple[Image, float]], settings: Settings
) -> list[Tracklet]:
    """The tracklets of everyone who appears in the frames."""
    pipeline = Pipeline(settings)
    people: list[Tracklet] = []
    pipeline.listeners.append(people.append)
    for frame, seconds in frames:
        pipeline.process(frame, seconds)
        if len(people) > _MOST_TRACKLETS:
            raise InputError(f"{name}: more than {_MOST_TRACKLETS} walks; use a shorter clip")
    pipeline.finish()
    return people
