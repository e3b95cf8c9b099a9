"""How well cycles are measured. No answer counts as a miss."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import median

import numpy as np

from edgegait.gait.cycles import find_cycles
from edgegait.lab import datasets
from edgegait.lab.evaluation.figures import Bench, Figure
from edgegait.synthetic.body import Body
from edgegait.synthetic.figure import Outfit
from edgegait.synthetic.masks import walking_masks

_RENDERED_WALKS = 120


def _length(spans: list[tuple[float, float]]) -> float:
    return median(end - start for start, end in spans) if spans else math.nan


def rendered_error(seed: int, view_deg: float) -> float:
    """The relative error on two to three cycles at 70 to 140 steps a minute and 10 to 60 fps."""
    rng = np.random.default_rng([seed, 6])
    body, fps = Body.random(seed).at_cadence(rng.uniform(70, 140)), rng.choice([10, 15, 25, 30, 60])
    ticks = np.arange(0, rng.uniform(2, 3) * body.cycle_s * fps)
    times = ((ticks + rng.uniform(0, 0.4, len(ticks))) / fps).tolist()
    masks = walking_masks(
        body,
        times,
        view_deg,
        outfit=Outfit.random(seed),
        camera_height_m=rng.uniform(1, 2.6),
        distance_m=rng.uniform(4.5, 7),
        phase=rng.random(),
    )
    return abs(_length(find_cycles(masks, timestamps=times)) / body.cycle_s - 1)


def rendered_cycles(_: Bench) -> Iterator[Figure]:
    for name, view in ("head-on", 0), ("side-on", 90):
        yield Figure.share(
            f"{name}, within 5%",
            (rendered_error(seed, view) <= 0.05 for seed in range(_RENDERED_WALKS)),
        )


def casia_cycles(bench: Bench) -> Iterator[Figure]:
    takes: dict[object, dict[int, float]] = defaultdict(dict)
    for walk in datasets.casia_b(
        bench.data, [*datasets.TRAINING_PEOPLE, *datasets.VALIDATION_PEOPLE]
    ):
        takes[walk.person, walk.condition, walk.take][walk.view] = _length(
            find_cycles(walk.masks, datasets.FPS)
        )
    agreed = []
    for lengths in takes.values():
        usual = median([length for length in lengths.values() if length > 0] or [math.nan])
        agreed += [(view, abs(length / usual - 1) <= 0.1) for view, length in lengths.items()]
    yield Figure.share("within 10% of the take's median", (hit for _, hit in agreed))
    yield Figure.share(
        "the same, at 000 and 180", (hit for view, hit in agreed if view in (0, 180))
    )
