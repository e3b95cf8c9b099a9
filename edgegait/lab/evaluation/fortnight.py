"""Two rendered weeks at a raised door camera, with faces from LFW and Pointing'04 pasted on."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from edgegait.capture.pictures import read_photo
from edgegait.compute.arrays import Image
from edgegait.lab import datasets
from edgegait.lab.evaluation.doors import WHOLE, Footage, Trial, figures_by_note, trust_figures
from edgegait.lab.evaluation.faces import frontal_faces
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.lab.evaluation.site import Pass, door_with, takes_of
from edgegait.lab.faces import TEST_PEOPLE, lfw
from edgegait.lab.footage import with_faces
from edgegait.synthetic.doorway import DOORWAY, approach
from edgegait.synthetic.figure import Outfit, Walk

_HOUSEHOLDS, _RESIDENTS, _OUTFITS = 2, 4, 6
_DAYS, _VISITS_A_DAY, _COURIERS_A_DAY = 14, 2, 3
_FACE_SHARE, _FPS = 0.4, 12
_FIRST_PERSON = 400  # No other protocol or test uses these bodies.
_HOUSEHOLDERS, _CALLERS, _LOOK_ALIKE_HOMES = range(800, 816), range(816, 876), 16


def fortnight(bench: Bench) -> Iterator[Figure]:
    """The figures are for the second week."""
    strangers = (photos[1][45:205, 60:190] for photos in lfw(bench.data, TEST_PEOPLE))
    passes = [one for home in range(_HOUSEHOLDS) for one in _second_week(bench, home, strangers)]
    return trust_figures(passes)


def look_alikes(bench: Bench) -> Iterator[Figure]:
    """Households as in the fortnight, without faces, at a door that has seen a few callers."""

    def walk(person: int, outfit: int, take: int) -> Footage:
        dressed = _dressed(person, outfit, (person * _OUTFITS + outfit) * 4 + take)
        return Footage(str(person), str(outfit), partial(DOORWAY.film, [dressed], _FPS), WHOLE)

    first = {person: [walk(person, 0, take) for take in range(3)] for person in _HOUSEHOLDERS}
    taught, later = (
        {p: [walk(p, outfit, take) for outfit in range(1, _OUTFITS)] for p in _HOUSEHOLDERS}
        for take in range(2)
    )
    callers, trials = [walk(person, 0, 0) for person in _CALLERS], {}
    for seed in range(_LOOK_ALIKE_HOMES):
        rng = np.random.default_rng(seed)
        home = rng.choice(_HOUSEHOLDERS, _RESIDENTS, replace=False)
        passing, strangers = (
            [callers[i] for i in part] for part in rng.permutation(len(callers)).reshape(2, -1)
        )
        played = strangers + [clip for person in home for clip in later[person]]
        for note, sets in ("one outfit", [first]), ("all outfits", [first, taught]):
            enrolled = [clip for clips in sets for person in home for clip in clips[person]]
            trials[Trial(enrolled, played, passing)] = note
    return figures_by_note(bench, trials, learns=True)


def _dressed(person: int, outfit: int, take: int) -> Walk:
    clothes = Outfit.random(person * 64 + outfit)
    hair = Outfit.random(person).long_hair
    return replace(approach(person, take), outfit=replace(clothes, long_hair=hair))


def _second_week(bench: Bench, home: int, strangers: Iterator[Image]) -> Iterator[Pass]:
    rng, takes, people = np.random.default_rng(home), count(), count(_FIRST_PERSON + 100 * home)
    frontal = dict(list(frontal_faces(bench).items())[home * _RESIDENTS :][:_RESIDENTS])
    bodies = dict(zip(frontal, people, strict=False))
    photos = [
        (who, path)
        for who, series, _, pan, path in datasets.pointing(bench.data)
        if series == 2 and abs(pan) <= 30
    ]

    def dressed(person: int, outfit: int) -> Walk:
        return _dressed(person, outfit, next(takes))

    enrolled = {
        who: [
            take.walk
            for _ in range(3)
            for take in takes_of(bench, DOORWAY.film([dressed(body, 0)], _FPS))
        ]
        for who, body in bodies.items()
    }
    with door_with(bench, enrolled, frontal) as door:
        for day in range(_DAYS):
            callers = [
                ("", dressed(next(people), 0), next(strangers)) for _ in range(_COURIERS_A_DAY)
            ]
            for who, body in bodies.items():
                outfit, own = int(rng.integers(_OUTFITS)), [path for x, path in photos if x == who]
                faces = (
                    read_photo(own[i])[10:250, 100:290]
                    for i in rng.integers(len(own), size=_VISITS_A_DAY)
                )
                callers += [(who, dressed(body, outfit), face) for face in faces]
            for index in rng.permutation(len(callers)):
                who, walk, face = callers[index]
                frames = with_faces(
                    DOORWAY, [(walk, face if rng.random() < _FACE_SHARE else None)], _FPS
                )
                messages = [
                    visit for frame in frames for visit in door.process(*frame)
                ] + door.finish()
                if 2 * day >= _DAYS:
                    yield Pass(who, bool(who), messages)
