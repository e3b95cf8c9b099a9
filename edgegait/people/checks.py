"""Checks new walks and faces against each other and the roster, and then enrols them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from edgegait.compute.arrays import unit
from edgegait.config import USUAL_COST
from edgegait.errors import InputError
from edgegait.face.models import FaceEmbedding, photo_quality
from edgegait.gait.embedding import PACKED
from edgegait.gait.walk import Walk
from edgegait.people.enrolment import Clip, EmbeddedWalk
from edgegait.recognition.decision import Cue, belief, is_worth
from edgegait.recognition.faces import FaceMatcher
from edgegait.recognition.recogniser import Recogniser
from edgegait.recognition.walks import NetworkMatcher
from edgegait.roster.names import folded
from edgegait.roster.records import STORED, NewWalk, Photo

# Log ratios, of being the same person against being another.
_PLAINLY_OTHER, _DOUBTFUL = -4.5, 2
_SURELY_COST = 500

Stored = list[tuple[str, bytes]]


@dataclass(frozen=True)
class _Kind:
    noun: str
    stored: Stored
    cue: Callable[[Any, Stored], Cue | None]


def check_clips(
    recogniser: Recogniser, name: str, clips: Sequence[Clip], *, replace: bool = False
) -> list[str]:
    """Raises InputError for what is plainly someone else's, and returns warnings of any doubt.

    Each clip is compared with the person's record and the clips before it.
    """
    warnings: list[str] = []
    gait, faces, models = recogniser.gait, recogniser.faces, recogniser.face_models
    if isinstance(gait, NetworkMatcher):
        gait.follow()

        def gait_cue(walk: Any, stored: Stored) -> Cue | None:
            comparer = gait.comparer(stored)
            return gait.cue(walk, comparer) if comparer else None

        walks = [(owner, packed) for _, owner, packed in gait.stored() if packed]
        # A walk is judged with the rest of its clip, which is in the same clothes.
        new = [
            (
                c.name,
                [
                    (t.embedding, t.embedding.astype(PACKED).tobytes())
                    for t in c.takes
                    if t.embedding is not None
                ],
            )
            for c in clips
        ]
        warnings += _check(_Kind("walk", walks, gait_cue), name, new, replace=replace)
    if isinstance(faces, FaceMatcher) and models:

        def face_cue(face: Any, stored: Stored) -> Cue | None:
            photos = faces.gallery(stored)
            return faces.cue(face, photos) if photos else None

        seen = [
            (clip.name, [(face, models.photo(face).vector)])
            for clip in clips
            for face in clip.faces
        ]
        warnings += _check(_Kind("face", faces.stored(), face_cue), name, seen, replace=replace)
    return list(dict.fromkeys(warnings))


def _check(
    kind: _Kind,
    name: str,
    groups: Iterable[tuple[str, Sequence[tuple[Any, bytes]]]],
    *,
    replace: bool,
) -> Iterator[str]:
    others = [row for row in kind.stored if folded(row[0]) != folded(name)]
    own = (
        []
        if replace
        else [(name, packed) for owner, packed in kind.stored if folded(owner) == folded(name)]
    )
    for source, group in groups:
        cues = [cue for probe, _ in group if (cue := kind.cue(probe, others + own))]
        ratio = max((cue.log_ratios[-1] for cue in cues), default=np.inf) if own else np.inf
        beliefs = [belief([cue], len(cue.names)) for cue in cues]
        rivals = [b for b in beliefs if b.person != name and is_worth(b.probability, USUAL_COST)]
        is_rivals = bool(own and rivals) and is_worth(rivals[0].probability, _SURELY_COST)
        if ratio < _PLAINLY_OTHER or (is_rivals and ratio < _DOUBTFUL):
            whose = f"{rivals[0].person}'s" if rivals else "someone else's"
            raise InputError(
                f"{source}: this {kind.noun} is plainly {whose}, not {name}'s; nothing was enrolled"
            )
        if ratio < _DOUBTFUL:
            yield f"{source}: this {kind.noun} is not much like {name}'s others; check whose it is"
        for rival in rivals:
            yield f"this matches {rival.person}, who is already enrolled; neither may be named"
        own += [(name, packed) for _, packed in group]


def enrol_clips(
    recogniser: Recogniser,
    name: str,
    scopes: Iterable[str],
    clips: Sequence[Clip],
    *,
    until: date | None = None,
    replace: bool = False,
) -> tuple[int, list[str]]:
    """Check and store everything or nothing. Returns how many walks were new, and any warnings."""
    warnings = check_clips(recogniser, name, clips, replace=replace)
    models, roster = recogniser.face_models, recogniser.roster
    photos = [models.photo(face) for clip in clips for face in clip.faces] if models else []
    walks = [take.walk for clip in clips for take in clip.takes]
    added = roster.enrol(name, scopes, walks, photos, until=until, replace=replace)
    for matcher in filter(None, (recogniser.gait, recogniser.faces)):
        if isinstance(matcher, (NetworkMatcher, FaceMatcher)):
            matcher.reload()  # It makes the new embeddings now, so that a service need not.
    return added, warnings + list(alarm_warnings(recogniser, name))


def alarm_warnings(recogniser: Recogniser, name: str) -> Iterator[str]:
    """A visitor is called a stranger only when everybody is ruled out."""
    person, models = recogniser.roster.person(name), recogniser.face_models
    if models and models.embedder.name not in person.photos.values():
        yield f"{name} has no photo, so no face alone can raise the stranger alarm; enrol one"
    if recogniser.gait and not person.walks:
        yield f"{name} has no walk, so no walk alone can raise the stranger alarm; enrol some"


def stored_clip(
    name: str, walks: Sequence[NewWalk], photos: Sequence[Photo], recogniser: Recogniser
) -> Clip:
    """What a door has sent. Only faces from this folder's own face model can be checked."""
    takes = [EmbeddedWalk(w, recogniser.model.embedding(Walk.unpack(w.masks))) for w in walks]
    models = recogniser.face_models
    vectors = [
        np.frombuffer(p.vector, STORED).astype(np.float32)
        for p in photos
        if models and p.model == models.embedder.name
    ]
    return Clip(
        name,
        takes,
        [
            FaceEmbedding(unit(v), float(photo_quality(np.array(np.linalg.norm(v)))))
            for v in vectors
        ],
    )
