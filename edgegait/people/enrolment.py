"""Finds one person's walks and face in a clip, for the roster."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.face.models import FaceEmbedding
from edgegait.gait.embedding import Embedding
from edgegait.gait.network import GaitModel
from edgegait.people.advice import REMEDIES
from edgegait.people.photos import LEAST_QUALITY
from edgegait.pipeline import Pipeline
from edgegait.recognition.calibration import calibration_in, cohort_in
from edgegait.recognition.wardrobe import new_walk
from edgegait.roster.records import NewWalk
from edgegait.tracking.tracklet import Tracklet
from edgegait.tracking.visits import OpenVisit

Frames = Iterable[tuple[Image, float] | tuple[Image, float, Image | None]]
_MOST_VISITS = 200
_MOST_FACES = 3  # of one clip
_ALONE = "film the one person alone"
_NOBODY = "nobody walks in it; give a video of the person walking past or toward a fixed camera"


@dataclass(frozen=True)
class EmbeddedWalk:
    walk: NewWalk
    embedding: Embedding | None  # A marker file has none.


@dataclass(frozen=True)
class Clip:
    name: str
    takes: list[EmbeddedWalk]
    faces: list[FaceEmbedding]
    remedy: str | None = None  # why there is no walk


def visits_in(name: str, frames: Frames, pipeline: Pipeline) -> list[OpenVisit]:
    visits: list[OpenVisit] = []
    pipeline.listeners.append(visits.append)
    for frame in frames:
        pipeline.process(*frame)
        if len(visits) > _MOST_VISITS:
            raise InputError(f"{name}: more than {_MOST_VISITS} walks; use a shorter clip")
    pipeline.finish()
    pipeline.listeners.pop()
    return visits


def tracklets_in(name: str, frames: Frames, settings: Settings) -> list[Tracklet]:
    return _tracklets(visits_in(name, frames, Pipeline(settings)))


def read_clip(name: str, frames: Frames, settings: Settings, model: GaitModel) -> Clip:
    """The walks of a clip, without faces."""
    return clip_of(name, visits_in(name, frames, Pipeline(settings)), settings, model)


def clip_of(name: str, visits: list[OpenVisit], settings: Settings, model: GaitModel) -> Clip:
    """Raises InputError if the visits show more than one person."""
    if shared := next((visit for visit in visits if not _was_alone(visit, visits)), None):
        raise InputError(
            f"{name}: two people are in view after {shared.span_ms[0] / 1000:.1f} s; {_ALONE}"
        )
    tracklets, source = _tracklets(visits), Path(name).name.encode(errors="replace").decode()
    walks = (tracklet.walk() for tracklet in tracklets)
    takes = [
        EmbeddedWalk(new_walk(walk, source, settings), embedding)
        for walk in walks
        if (embedding := model.embedding(walk)) is not None
    ]
    _check_agreement(name, [t.embedding for t in takes if t.embedding is not None], model)
    faces = [visit.face.embedding for visit in visits if visit.face and visit.face.embedding]
    faces = sorted((f for f in faces if f.quality >= LEAST_QUALITY), key=lambda f: -f.quality)
    reasons = Counter(tracklet.obstacle() for tracklet in tracklets)
    remedy = REMEDIES[reasons.most_common(1)[0][0]] if reasons else _NOBODY
    return Clip(name, takes, faces[:_MOST_FACES], None if takes else remedy)


def live_clip(visits: list[OpenVisit], settings: Settings, model: GaitModel) -> Clip:
    """For enrolling at a door, where others may come by. Only those who were alone are taken."""
    alone = [visit for visit in visits if _was_alone(visit, visits)]
    clip = clip_of("live", alone, settings, model)
    if not clip.takes and not clip.faces:
        remedy = clip.remedy if alone or not visits else "nobody was alone in view"
        raise InputError(f"no usable cycle: {remedy}")
    return clip


def _tracklets(visits: list[OpenVisit]) -> list[Tracklet]:
    return [visit.tracklet for visit in visits if visit.tracklet and visit.tracklet.track.is_person]


def _was_alone(visit: OpenVisit, visits: list[OpenVisit]) -> bool:
    if visit.tracklet and not visit.tracklet.was_alone:
        return False
    face, others = visit.face, (other.face for other in visits if other is not visit)
    return not (
        face and any(o and o.first_ms < face.last_ms and face.first_ms < o.last_ms for o in others)
    )


def _check_agreement(name: str, walks: list[Embedding], model: GaitModel) -> None:
    if len(walks) < 2:
        return
    calibration, cohort = calibration_in(model), cohort_in(model)
    if any(calibration.are_two_people(a, b, cohort) for a, b in combinations(walks, 2)):
        raise InputError(f"{name}: the walks seem to be of different people; {_ALONE}")
