"""Faces alone, and faces with gait. The figures are for the models given with --faces."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from edgegait.capture.pictures import read_photo
from edgegait.capture.sources import VideoFile
from edgegait.compute.arrays import Image
from edgegait.errors import InputError
from edgegait.face.models import FaceEmbedding, FaceModels
from edgegait.gait.walk import Walk
from edgegait.lab import datasets
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.lab.evaluation.masks import door_scores
from edgegait.lab.evaluation.site import door_with, stored
from edgegait.lab.faces import TEST_PEOPLE, lfw, middle_face
from edgegait.matchers import face_models_of
from edgegait.recognition.decision import belief
from edgegait.recognition.matcher import GaitProbe
from edgegait.recognition.wardrobe import is_sure
from edgegait.vision.boxes import Box

_SPOILS: dict[str, Callable[[Image], Image]] = {
    "sharp": lambda photo: photo,
    "blurred": lambda photo: cv2.GaussianBlur(photo, (0, 0), 5),
    "tiny": lambda photo: cv2.resize(photo, None, fx=0.17, fy=0.17, interpolation=cv2.INTER_AREA),
}
_ENROLLED_AT = {170: (562, 168), 280: (480, 185), 380: (404, 148), 520: (456, 160), 640: (470, 135)}
_SEEN_BEFORE = {280: (236, 615, 160)}  # a frame and a place, before being hidden; model-labelled
_GLASS_DOOR = 210  # left of this column, ChokePoint's people are seen again, reflected


@cache
def _models(bench: Bench) -> FaceModels:
    if not bench.faces or not (models := face_models_of(Path(), bench.settings)):
        raise InputError("this protocol needs --faces")
    return models


@cache
def _embedding(bench: Bench, path: Path, spoil: str = "sharp") -> FaceEmbedding | None:
    found = _models(bench).embeddings_in(_SPOILS[spoil](read_photo(path)))
    return found[0][1] if found else None


def frontal_faces(bench: Bench) -> dict[str, FaceEmbedding]:
    """Each person of Pointing'04, from series 1."""
    photos = (
        (who, path) for who, *pose, path in datasets.pointing(bench.data) if pose == [1, 0, 0]
    )
    return {who: found for who, path in photos if (found := _embedding(bench, path))}


def _photos(bench: Bench) -> tuple[dict[str, FaceEmbedding], list[tuple[str, int, Path]]]:
    """The frontal faces; and the person, pan and file of each photo of series 2."""
    photos = datasets.pointing(bench.data)
    return frontal_faces(bench), [
        (who, abs(pan), path) for who, series, _, pan, path in photos if series == 2
    ]


def pointing(bench: Bench) -> Iterator[Figure]:
    """A face that is not found counts as a miss."""
    frontal, probes = _photos(bench)

    def answers(enrolled: list[str]) -> list[tuple[str | None, str | None]]:
        """For each probe, the best match and the name given."""
        with door_with(bench, {}, {who: frontal[who] for who in enrolled}) as door:
            cues = [door.recogniser.weigh(None, _embedding(bench, path)) for *_, path in probes]
            verdicts = list(map(door.recogniser.verdict, cues))
        return [
            (belief(c, 1).person if c else None, v.person)
            for c, v in zip(cues, verdicts, strict=True)
        ]

    first = [
        (pan, who == best)
        for (who, pan, _), (best, _) in zip(probes, answers(list(frontal)), strict=True)
    ]
    yield Figure.share("rank-1 up to 75 degrees", (right for pan, right in first if pan <= 75))
    for angle in sorted({pan for pan, _ in first}):
        yield Figure.share(
            f"rank-1 at {angle} degrees", (right for pan, right in first if pan == angle)
        )
    named = [
        (who, who in half, name)
        for half in (list(frontal)[::2], list(frontal)[1::2])
        for (who, *_), (_, name) in zip(probes, answers(half), strict=True)
    ]
    yield Figure.share(
        "enrolled named rightly", (name == who for who, known, name in named if known)
    )
    yield Figure.share(
        "enrolled named wrongly", (name not in (who, None) for who, known, name in named if known)
    )
    yield Figure.share("strangers named", (name for _, known, name in named if not known))


def lfw_rosters(bench: Bench) -> Iterator[Figure]:
    """On the people whom the calibrator was not fitted to. A face that is not found is a miss."""
    pairs = [
        [middle_face(_models(bench), photo) for photo in own]
        for own in lfw(bench.data, TEST_PEOPLE)
    ]
    for size in 5, 25, 100:
        named: list[tuple[str, bool, str | None]] = []
        for first in range(0, len(pairs) - size + 1, size):
            roster = {str(p): face for p in range(first, first + size) if (face := pairs[p][0])}
            with door_with(bench, {}, roster) as door:
                for person, (_, probe) in enumerate(pairs):
                    verdict = door.recogniser.verdict(door.recogniser.weigh(None, probe))
                    named.append((str(person), first <= person < first + size, verdict.person))
        yield Figure.share(
            f"{size} enrolled: named", (name == who for who, known, name in named if known)
        )
        strangers = [name is not None for _, known, name in named if not known]
        yield Figure(f"{size} enrolled: strangers named", float(np.mean(strangers)), len(strangers))


def face_zones(bench: Bench) -> Iterator[Figure]:
    return pointing(replace(bench, matcher="face-zones"))


def fusion(bench: Bench) -> Iterator[Figure]:
    """Artificial pairs: CASIA-B 075-094 in coats, each with the face of a Pointing'04 person."""
    frontal, probes = _photos(bench)
    faces, rng = list(frontal), np.random.default_rng(0)
    right: dict[str, list[bool]] = defaultdict(list)
    wrong: dict[str, list[bool]] = defaultdict(list)
    for first in 75, 85:
        walks = list(datasets.casia_b(bench.data, range(first, first + len(faces))))
        for view, parity in product(range(0, 181, 18), (0, 1)):
            here = [(faces[w.person - first], w) for w in walks if w.view == view]
            half = faces[parity::2]
            people = {
                who: [stored(w.masks) for x, w in here if x == who and w.in_gallery] for who in half
            }
            with door_with(bench, people, {who: frontal[who] for who in half}) as door:
                for who, walk in (pair for pair in here if pair[1].condition == "cl"):
                    steps = door.recogniser.probe(Walk.unpack(stored(walk.masks).masks))
                    photo = rng.choice(
                        [str(path) for x, pan, path in probes if x == who and pan <= 45]
                    )
                    trials: dict[str, tuple[GaitProbe | None, FaceEmbedding | None]] = {
                        "gait alone": (steps, None)
                    }
                    for spoil in _SPOILS:
                        face = _embedding(bench, Path(photo), spoil)
                        trials |= {
                            f"{spoil} face alone": (None, face),
                            f"{spoil} face and gait": (steps, face),
                        }
                    for name, cues in trials.items():
                        given = door.recogniser.verdict(door.recogniser.weigh(*cues)).person
                        right[name] += [given == who] * (who in half)
                        wrong[name].append(given not in (who, None))
    for name in right:
        yield Figure.share(f"{name}: enrolled named rightly", right[name])
        yield Figure.share(f"{name}: a wrong name", wrong[name])


def clothes(bench: Bench) -> Iterator[Figure]:
    """The door protocol on the second coat walk, after the first was seen with a face."""
    (frontal, probes), walks, rng = _photos(bench), bench.validation, np.random.default_rng(0)
    faces, teaching = list(frontal), {}
    with door_with(bench, {}, frontal) as door:
        for who in faces:
            embeddings = [
                _embedding(bench, path) for x, pan, path in probes if x == who and pan <= 45
            ]
            teaching[who] = [
                is_sure(door.recogniser.weigh(None, p), "face", who, len(faces)) for p in embeddings
            ]
    coats = np.flatnonzero(walks.condition == "cl")
    firsts = coats[np.unique(np.c_[walks.person, walks.view][coats], axis=0, return_index=True)[1]]
    taught = [row for row in firsts if rng.choice(teaching[faces[walks.person[row] % len(faces)]])]
    yield Figure("first walks whose face was sure", len(taught) / len(firsts), len(firsts))
    for name, learnt in ("before", []), ("after", taught):
        enrolled = walks.enrolled | np.isin(np.arange(len(walks.person)), learnt)
        kept = ~np.isin(np.arange(len(enrolled)), firsts) | enrolled
        strangers, scores = door_scores(replace(walks, enrolled=enrolled).only(kept))
        yield Figure.share(
            f"named rightly {name}", scores["cl"] > np.quantile(strangers, 0.99, method="higher")
        )


def chokepoint(bench: Bench) -> Iterator[Figure]:
    """Five people are enrolled from one frame each, as they come into view; it is not played."""
    video = VideoFile(datasets.existing(bench.data / "chokepoint" / "p2e_s5_c1.mp4"))
    frames, enrolled, places = list(video.frames()), {}, {}
    for index, (x, y) in _ENROLLED_AT.items():
        spot = Box(x, y, x + 1, y + 1)
        found = _models(bench).embeddings_in(frames[index][0][spot.grown(50, 50).pixels])
        enrolled[str(index)], places[index + 1] = found[0][1], (str(index), spot)
    for name, (index, x, y) in _SEEN_BEFORE.items():
        places |= dict.fromkeys(range(index, index + 4), (str(name), Box(x, y, x + 1, y + 1)))
    truth, visits, reflected = {}, [], set()
    with door_with(bench, {}, enrolled) as door:
        for index, (frame, seconds) in enumerate(frames):
            visits += door.process(frame, seconds) if index not in _ENROLLED_AT else []
            zoom = len(frame) / bench.settings.working_height
            for case in door.open_visits.by_face.values():
                assert case.face
                box = Box(*(round(side * zoom) for side in case.face.box))
                if index in places and box.grown(box.width // 2, box.height // 2).overlap(
                    places[index][1]
                ):
                    truth[case.id] = places[index][0]
                if box.right < _GLASS_DOOR:
                    reflected.add(case.id)
        visits += door.finish()
    ended = [visit for visit in visits if visit.phase == "ended"]
    yield Figure("visits", len(ended))
    yield Figure.share(
        "enrolled named",
        (any(v.person == truth.get(v.id) == name for v in ended) for name in enrolled),
    )
    others = {v.id for v in visits if v.person not in (None, truth.get(v.id))}
    yield Figure("reflections with a name", len(others & reflected))
    yield Figure("other visits with a name", len(others - reflected))
