"""Rendered people whom no network was trained on, at the usual door. All of it is simulated."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from edgegait.gait.cycles import cycles_of
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.lab.evaluation.masks import decision_figures
from edgegait.lab.evaluation.site import Pass, door_with, pass_figures, play, takes_of
from edgegait.lab.footage import Frames
from edgegait.lab.trials import Embedded, Labelled, random_trials
from edgegait.roster.records import NewWalk
from edgegait.synthetic import household, light
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.doorway import DOORWAY, approach, crossing
from edgegait.synthetic.scene import Scene

_PEOPLE, _ENROLLED, _ENROLLED_WALKS = 30, 20, 2
_FPS = 15
_CROWD, _CROWD_ENROLLED = 300, 200
_OTHERS_EACH = 8


@cache
def _household(bench: Bench) -> dict[str, list[NewWalk]]:
    def walks(person: int) -> list[NewWalk]:
        films = (DOORWAY.film([approach(person, take)], _FPS) for take in range(_ENROLLED_WALKS))
        return [take.walk for film in films for take in takes_of(bench, film)]

    return {str(person): walks(person) for person in range(_ENROLLED)}


def _passes(bench: Bench, scene: Scene, take: int, pace: float = 1) -> list[Pass]:
    with door_with(bench, _household(bench)) as pipeline:
        return [
            Pass(
                str(p),
                p < _ENROLLED,
                play(pipeline, scene.film([approach(p, take, pace=pace)], _FPS)),
            )
            for p in range(_PEOPLE)
        ]


def doorway(bench: Bench) -> Iterator[Figure]:
    return pass_figures(_passes(bench, DOORWAY, 2) + _passes(bench, DOORWAY, 3))


def adverse(bench: Bench) -> Iterator[Figure]:
    """Enrolled by day, at their usual pace."""
    lights = {
        "infrared": light.infrared,
        "low light": light.low_light,
        "headlights": light.headlights,
    }
    cases = {name: (replace(DOORWAY, light=lit), 1.0) for name, lit in lights.items()}
    cases |= {"30% slower": (DOORWAY, 0.7), "30% faster": (DOORWAY, 1.3)}
    for name, (scene, pace) in cases.items():
        passes = _passes(bench, scene, 4, pace)
        yield from pass_figures(passes, f"{name}: ")
        for reason in Counter(v.reason for p in passes for v in p.visits if v.reason):
            yield Figure.share(
                f"{name}: '{reason}'", (any(v.reason == reason for v in p.visits) for p in passes)
            )


def others(bench: Bench) -> Iterator[Figure]:
    shapes = (
        household.dog,
        household.car,
        household.with_pram,
        household.in_wheelchair,
        household.hand_in_hand,
    )
    with door_with(bench, _household(bench)) as pipeline:
        for shape in shapes:
            for path in approach, crossing:
                walks = (replace(path(_PEOPLE + i, i), shape=shape) for i in range(_OTHERS_EACH))
                played = [play(pipeline, DOORWAY.film([walk], _FPS)) for walk in walks]
                name = f"{shape.__name__.replace('_', ' ')}, {path.__name__}"
                yield Figure.share(f"{name}: a visit", played)
                yield Figure.share(
                    f"{name}: a name or an alarm",
                    (any(m.status != "undetermined" for m in ms) for ms in played),
                )


def placement(bench: Bench) -> Iterator[Figure]:
    """Twelve people enrol with two walks and come again, at each mounting and length of path."""
    for height_m, path_m in (1.4, 4), (2.2, 4), (3, 4), (3.8, 4), (2.2, 3), (2.2, 2), (2.2, 1.5):
        head, feet = (
            math.degrees(math.atan2(height_m - y, z)) for y, z in ((2, 2 + path_m), (0, 2))
        )
        head = min(head, math.degrees(math.atan2(height_m - 2, 2)))
        scene = Scene(Camera(height_m, (head + feet) / 2, max(feet - head + 6, 55)))

        def film(person: int, take: int, scene: Scene = scene, far: float = 2 + path_m) -> Frames:
            walk = approach(person, take)
            return scene.film([replace(walk, start=(walk.start[0], far))], _FPS)

        people = {
            str(p): [t.walk for take in (0, 1) for t in takes_of(bench, film(p, take))]
            for p in range(12)
        }
        with door_with(bench, people) as pipeline:
            passes = [Pass(name, True, play(pipeline, film(int(name), 2))) for name in people]
        name = f"{height_m} m up, {scene.camera.tilt_deg:.0f} degrees down, {path_m} m of path"
        yield Figure.share(f"{name}: named", (p.names == {p.person} for p in passes))
        yield Figure.share(f"{name}: a wrong name", (p.names - {p.person} for p in passes))


def crowd(bench: Bench) -> Iterator[Figure]:
    """From exact masks, without the vision stage."""

    def row(person: int, take: int) -> Labelled:
        walk = approach(person, take, start_s=0)
        times = np.arange(0, walk.end_s, 1 / _FPS).tolist()
        masks = [DOORWAY.camera.paint(walk.solids(seconds)) for seconds in times]
        return (person, "nm", 0, take < _ENROLLED_WALKS, cycles_of(masks, _FPS, None))

    walks = Embedded.of(
        bench.model, (row(person, take) for person in range(_CROWD) for take in range(3))
    )
    for size in 1, 20, _CROWD_ENROLLED:
        trials = random_trials(bench.model, walks, size, 200 // (size + 1) + 3)
        yield from decision_figures(trials, f"{size} enrolled", _CROWD)
