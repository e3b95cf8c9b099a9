"""Tracks faces from one search to the next, and embeds the best few portraits of each."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import count

import cv2
import numpy as np

from edgegait.compute.arrays import Image, unit
from edgegait.compute.assignment import greedy_assignment
from edgegait.face.detector import SMALLEST_FACE_PX, Face
from edgegait.face.models import FaceEmbedding, FaceModels
from edgegait.vision.boxes import Box

MOST_EMBEDDINGS = 5
_MOST_TRACKS = 12
_LEAST_SIGHTINGS = 3
_LEAST_QUALITY = 0.15
_BETTER_BY = 0.17  # Quality must rise by this much to earn an embedding before the track ends.
_PATIENCE_MS = 700
_FURTHEST = 1.1  # face heights from where a face is expected
_SOMEONE_ELSE = 0.15  # Two clear faces with a lower cosine belong to different people.


@dataclass(frozen=True)
class Body:
    visit: str
    box: Box
    apart: bool  # It shares its outline with no other track.
    whole: bool  # Its outline is shaped like one walker.


@dataclass(frozen=True)
class Crop:
    picture: Image  # a copy, at full size
    box: Box  # in the full-size frame
    longest_px: int  # the size at which to search it


@dataclass(frozen=True)
class Search:
    """The parts of a frame that a search needs, so that another thread can run it."""

    ms: int
    zoom: float  # full-size pixels per working pixel
    crops: list[Crop]
    bodies: list[Body]  # in working pixels, as are the boxes of tracks
    changed: Image  # where the frame differs from the background
    step: int  # working pixels per pixel of `changed`


@dataclass(frozen=True)
class FaceTrack:
    """What is known of one face so far. Boxes are in working pixels."""

    number: int
    box: Box
    first_box: Box
    first_ms: int
    last_ms: int
    owner: str | None = None  # the visit of the body that it belongs to
    among: frozenset[str] = frozenset()  # the visits of other bodies that it was seen inside
    sightings: int = 0
    embedded: int = 0  # the number of times that it was embedded
    embedding: FaceEmbedding | None = None
    portrait: Image | None = None  # the best so far
    ended: bool = False

    @classmethod
    def of_photo(cls, picture: Image, face: Face, embedding: FaceEmbedding) -> FaceTrack:
        portrait = face.portrait(picture)
        return cls(0, face.box, face.box, 0, 0, embedding=embedding, portrait=portrait, ended=True)


@dataclass(eq=False)
class _Followed:
    head: FaceTrack
    embeddings: list[FaceEmbedding] = field(default_factory=list)
    best: float = 0  # the quality of the best portrait
    last_quality: float = 0  # the quality of the last portrait that was embedded
    velocity: complex = 0  # pixels per millisecond

    def distance(self, box: Box, ms: int) -> float:
        """The distance of `box` from this face's predicted position, in face heights."""
        old = self.head.box
        expected = _middle(old) + self.velocity * min(ms - self.head.last_ms, _PATIENCE_MS // 2)
        resized = abs(np.log(box.height / old.height))
        return float(abs(_middle(box) - expected) / max(old.height, box.height) + 2 * resized)


class FaceTracker:
    """Tracks the faces of one camera. Only one thread at a time may use it."""

    def __init__(self, models: FaceModels) -> None:
        self._models, self._numbers = models, count(1)
        self._followed: list[_Followed] = []

    def update(self, search: Search) -> list[FaceTrack]:
        """Return every confirmed track. A track that has ended is returned one last time."""
        found = self._faces(search)
        pairs = (
            (distance, index, place)
            for place, followed in enumerate(self._followed)
            for index, (box, *_) in enumerate(found)
            if (distance := followed.distance(box, search.ms)) < _FURTHEST
        )
        matched = {i: self._followed[place] for i, place in greedy_assignment(pairs).items()}
        ended = []
        for index, (box, face, picture) in enumerate(found):
            body = min(
                (b for b in search.bodies if b.box.overlap(box)),
                key=lambda b: b.box.area,
                default=None,
            )
            owner = body.visit if body and _owns(body, box) else None
            followed = matched.get(index) or self._lost(owner, matched) or self._new(box, search.ms)
            if followed:
                self._move(followed, box, search.ms, body, owner)
                ended += self._keep_portrait(followed, face, picture)
        for followed in list(self._followed):
            head = followed.head
            is_turned_away = any(b.visit == head.owner and b.apart for b in search.bodies)
            if search.ms - head.last_ms > _PATIENCE_MS and not is_turned_away:
                ended.append(self._end(followed))
        return _confirmed([*ended, *(followed.head for followed in self._followed)])

    def finish(self) -> list[FaceTrack]:
        return _confirmed([self._end(followed) for followed in list(self._followed)])

    def _faces(self, search: Search) -> list[tuple[Box, Face, Image]]:
        found = []
        for crop in search.crops:
            for face in self._models.detector.find(crop.picture, crop.longest_px):
                placed = face.box.moved(crop.box.left, crop.box.top)
                box = Box(*(round(side / search.zoom) for side in placed))
                cells = search.changed[Box(*(side // search.step for side in box)).pixels]
                # A face on a poster is part of the background, and is ignored.
                is_foreground = cells.size and 4 * cv2.countNonZero(cells) > cells.size
                if is_foreground and box.area and 5 * face.box.height >= 4 * SMALLEST_FACE_PX:
                    found.append((box, face, crop.picture))
        return found

    def _lost(self, owner: str | None, matched: dict[int, _Followed]) -> _Followed | None:
        unseen = (f for f in self._followed if f not in matched.values())
        return next((f for f in unseen if owner and f.head.owner == owner), None)

    def _new(self, box: Box, ms: int) -> _Followed | None:
        if len(self._followed) >= _MOST_TRACKS:
            return None
        self._followed.append(_Followed(FaceTrack(next(self._numbers), box, box, ms, ms)))
        return self._followed[-1]

    def _move(
        self, followed: _Followed, box: Box, ms: int, body: Body | None, owner: str | None
    ) -> None:
        head = followed.head
        if ms > head.last_ms:
            followed.velocity += (
                (_middle(box) - _middle(head.box)) / (ms - head.last_ms) - followed.velocity
            ) / 2
        is_free = all(other.head.owner != owner for other in self._followed)
        if is_free and not head.owner and head.sightings < _LEAST_SIGHTINGS:
            head = replace(head, owner=owner, among=head.among - {owner})
        if body and body.visit != head.owner:
            head = replace(head, among=head.among | {body.visit})
        followed.head = replace(head, box=box, last_ms=ms, sightings=head.sightings + 1)

    def _keep_portrait(self, followed: _Followed, face: Face, picture: Image) -> list[FaceTrack]:
        """Keep the best portrait, and embed it if it is clearly better than the last.

        If the face turns out to be someone else's, a new track begins and the ended one is
        returned.
        """
        if face.quality > followed.best:
            followed.best = face.quality
            followed.head = replace(followed.head, portrait=face.portrait(picture))
        head = followed.head
        if (
            head.sightings >= _LEAST_SIGHTINGS
            and head.embedded < MOST_EMBEDDINGS - 1
            and followed.best >= max(followed.last_quality + _BETTER_BY, 2 * _LEAST_QUALITY)
            and (other := self._embed(followed))
        ):
            fresh = FaceTrack(next(self._numbers), head.box, head.box, head.last_ms, head.last_ms)
            fresh = replace(
                fresh,
                sightings=_LEAST_SIGHTINGS,
                embedded=1,
                embedding=other,
                portrait=head.portrait,
            )
            self._followed.append(_Followed(fresh, [other], followed.best, followed.best))
            return [self._end(followed)]
        return []

    def _embed(self, followed: _Followed) -> FaceEmbedding | None:
        """Add the portrait's embedding to the track, or return it if it is another person's."""
        head, followed.last_quality = followed.head, followed.best
        assert head.portrait is not None
        followed.head = replace(head, embedded=head.embedded + 1)
        if not (new := self._models.embed_portrait(head.portrait, followed.best)):
            return None
        old = head.embedding
        if old and min(old.quality, new.quality) > 0.3 and old.vector @ new.vector < _SOMEONE_ELSE:
            followed.head = replace(followed.head, portrait=None)
            return new
        followed.embeddings.append(new)
        vector = np.average(
            [p.vector for p in followed.embeddings],
            0,
            [p.quality + 0.01 for p in followed.embeddings],
        )
        quality = max(p.quality for p in followed.embeddings)
        mean = FaceEmbedding(vector, quality)
        if self._models.embedder.by_cosine:
            mean = FaceEmbedding(unit(vector), quality, float(np.linalg.norm(vector)))
        followed.head = replace(followed.head, embedding=mean)
        return None

    def _end(self, followed: _Followed) -> FaceTrack:
        self._followed.remove(followed)
        is_confirmed = followed.head.sightings >= _LEAST_SIGHTINGS
        if is_confirmed and followed.best > max(followed.last_quality, _LEAST_QUALITY):
            self._embed(followed)
        return replace(followed.head, ended=True)


def _confirmed(heads: list[FaceTrack]) -> list[FaceTrack]:
    return [head for head in heads if head.sightings >= _LEAST_SIGHTINGS]


def _middle(box: Box) -> complex:
    return complex(box.left + box.right, box.top + box.bottom) / 2


def _owns(body: Body, face: Box) -> bool:
    """Whether the face is at the top of one person's body.

    Near the camera the body is cut off, and only its width shows that it is one person.
    """
    widest = 8 if body.whole else 3.5
    return (
        body.apart
        and face.top - body.box.top < face.height
        and body.box.width < widest * face.height
    )
