"""The traits that need no consent, and a label that is learnt from people's answers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from statistics import median

import numpy as np

from edgegait.config import Settings
from edgegait.gait.cycles import cycles_of
from edgegait.gait.network import LOADS
from edgegait.gait.walk import Walk
from edgegait.lab import datasets
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.lab.evaluation.video import kth_walks
from edgegait.people.enrolment import tracklets_in
from edgegait.synthetic import figure
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.doorway import approach
from edgegait.synthetic.scene import Scene
from edgegait.traits import carrying as loads
from edgegait.traits.calibration import calibrate
from edgegait.traits.custom import SIGNIFICANCE, Memory, style
from edgegait.traits.physique import physique
from edgegait.vision.camera import Pinhole

POSES = [Camera(2.2, 24, 55), Camera(1.6, 12, 48), Camera(2.6, 28, 62), Camera(3.2, 34, 50)]
_ROUTES = [
    ((0.3, 6.2), (-0.2, 2.6)),
    ((-2.6, 4.6), (2.6, 4.4)),
    ((0.5, 2.6), (-0.6, 6.2)),
    ((2.2, 6), (-1.4, 3)),
]
_PASSES, _FPS = 16, 15
_CALIBRATOR = 99


@cache
def filmed(camera: Camera, person: int, route: int) -> tuple[figure.Walk, list[Walk]]:
    start, end = _ROUTES[route % len(_ROUTES)]
    truth = replace(approach(person, 0), start=start, end=end)
    tracklets = tracklets_in("", Scene(camera, person).film([truth], _FPS), Settings())
    return truth, [tracklet.walk() for tracklet in tracklets]


def _cycle_s(walks: list[Walk]) -> float | None:
    periods = [cycle.period.ms for walk in walks for cycle in walk.cycles()]
    return median(periods) / 1000 if periods else None


def _cadence(walks: list[Walk]) -> float | None:
    found = [
        physique(w, cycle_s, None)["cadence"].value for w in walks if (cycle_s := _cycle_s([w]))
    ]
    return median(found) if found else None


def _errors(camera: Camera, believed: Pinhole, person: int) -> dict[str, bool]:
    truth, walks = filmed(camera, person, person)
    cycle_s, body = _cycle_s(walks), truth.body
    traits = physique(walks[0], cycle_s, believed) if cycle_s and len(walks) == 1 else {}

    def is_within(name: str, unit: str, value: float, reach: float) -> bool:
        return (
            name in traits
            and traits[name].unit == unit
            and abs(traits[name].value - value) <= reach
        )

    step_m = body.speed_m_s * body.cycle_s / 2
    return {
        "height within 3 cm": is_within("height", "m", body.height_m, 0.03),
        "speed within 5%": is_within("pace", "m/s", body.speed_m_s, 0.05 * body.speed_m_s),
        "step length within 5%": is_within("step_length", "m", step_m, 0.05 * step_m),
        "cadence within 3%": is_within("cadence", "steps/min", body.cadence, 0.03 * body.cadence),
    }


def lengths(bench: Bench) -> Iterator[Figure]:
    """Simulated. A trait that is left out counts as a miss."""

    def walked_in(camera: Camera) -> Pinhole:
        films = [filmed(camera, _CALIBRATOR, route) for route in range(len(_ROUTES))]
        return calibrate([walk for _, walks in films for walk in walks], films[0][0].body.height_m)

    for way, cameras in ("typed in", POSES), ("walked in", [walked_in(pose) for pose in POSES]):
        passes = [
            _errors(pose, believed, 200 + _PASSES * index + person)
            for index, (pose, believed) in enumerate(zip(POSES, cameras, strict=True))
            for person in range(_PASSES)
        ]
        for name in passes[0]:
            yield Figure.share(f"camera {way}: {name}", (found[name] for found in passes))


def kth_cadence(bench: Bench) -> Iterator[Figure]:
    halves = defaultdict(list)
    for clip, walks in kth_walks(bench).items():
        halves[clip[:-2]].append(_cadence(walks))
    agree = (a and b and abs(a - b) <= 0.08 * min(a, b) for a, b in halves.values())
    yield Figure.share("halves of a recording within 8%", agree)


def carrying(bench: Bench) -> Iterator[Figure]:
    """A label that is left out counts as a miss."""
    outcomes = defaultdict(list)
    for walk in datasets.casia_b(bench.data, datasets.VALIDATION_PEOPLE):
        found = loads.carrying(
            [bench.model.describe(c) for c in cycles_of(walk.masks, datasets.FPS, None)]
        )
        truth = LOADS[("nm", "bg", "cl").index(walk.condition)]
        outcomes[truth].append(found and found.label == truth)
    yield Figure.share("right", (right for group in outcomes.values() for right in group))
    for truth, group in outcomes.items():
        yield Figure.share(f"right, carrying {truth}", group)


def custom(bench: Bench) -> Iterator[Figure]:
    """Odd people walk side-on with a bag and even ones in a coat, and say so; or say anything."""
    styles = defaultdict(list)
    for walk in datasets.casia_b(bench.data, datasets.VALIDATION_PEOPLE):
        is_chosen = walk.view == 90 and walk.condition == ("cl", "bg")[walk.person % 2]
        if is_chosen and (cycles := cycles_of(walk.masks, datasets.FPS, None)):
            styles[walk.person].append(style(cycles))
    rows = np.array([np.mean(own, axis=0) for own in styles.values()])
    answers = [("coat", "bag")[person % 2] for person in styles]
    trial, rng = Memory(rows, answers).trial(), np.random.default_rng(0)
    yield Figure("bag or coat, right on people left out", trial.accuracy, len(rows))
    yield Figure("bag or coat, p", trial.p)
    dealt = (Memory(rows, rng.permutation(answers).tolist()).trial() for _ in range(100))
    yield Figure.share("random labels installed", (t.p <= SIGNIFICANCE for t in dealt))
