"""The gait network's examples: the templates of real and rendered cycles, by person."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from edgegait.capture.sources import open_source
from edgegait.compute.arrays import Image, Integers
from edgegait.config import Settings
from edgegait.gait.cycles import cycles_of
from edgegait.gait.templates import facing_left, phase_templates
from edgegait.lab import datasets
from edgegait.lab.walkers.filming import View
from edgegait.lab.walkers.people import MeshPeople, capsule_days
from edgegait.people.enrolment import tracklets_in

FIRST_RENDERED_SEED = 100_000  # Tests, the demo and evaluation use the seeds below this.
_FIRST_FILMED = 1000
_RENDERED_DAYS, _VIEWS_A_DAY = 8, 2
_CAPSULES_ONE_IN = 6  # The rest are mesh bodies, if there is motion capture data to move them.
# Sampling is uniform over this list, so coats are common.
CONDITIONS = ["nm", "nm", "bg", "cl", "cl"]

Walk = tuple[int, str, list[Image]]  # person, condition, the templates of each cycle


class People:
    """Templates on disk, indexed by person and condition."""

    def __init__(self, path: Path, walks: Iterable[Walk]) -> None:
        """Load the templates from `path`. If it does not exist, build it from `walks` first."""
        if not path.exists():
            table = [
                (person, CONDITIONS.index(condition), walk, facing_left(templates))
                for walk, (person, condition, cycles) in enumerate(walks)
                for templates in cycles
            ]
            person, condition, walk, templates = zip(*table, strict=True) if table else [()] * 4
            np.savez(
                partial := path.with_name("partial.npz"),
                person=person,
                condition=condition,
                walk=walk,
                templates=templates,
            )
            partial.replace(path)
        with np.load(path) as stored:
            self._templates, self._walks = stored["templates"], stored["walk"]
            person, condition = stored["person"], stored["condition"]
        self._rows = [
            [
                rows
                for c in CONDITIONS
                if len(rows := np.flatnonzero((person == p) & (condition == CONDITIONS.index(c))))
            ]
            for p in np.unique(person)
        ]

    def __len__(self) -> int:
        return len(self._rows)

    def by_condition(self, person: int, rng: np.random.Generator) -> list[Image]:
        """One random cycle from each of the person's conditions."""
        return [self._templates[rng.choice(rows, 1)] for rows in self._conditions(person)]

    def walks(self, person: int) -> list[list[Image]]:
        """For each condition, the cycles of each walk."""
        return [
            np.split(self._templates[rows], np.flatnonzero(np.diff(self._walks[rows])) + 1)
            for rows in self._conditions(person)
        ]

    def cycles(self, person: int, count: int, rng: np.random.Generator) -> Image:
        rows = self._rows[person]
        picks = [rows[i][rng.integers(len(rows[i]))] for i in rng.integers(len(rows), size=count)]
        templates: Image = self._templates[picks]
        return templates

    def _conditions(self, person: int) -> Iterable[Integers]:
        return {rows[0]: rows for rows in self._rows[person]}.values()


def casia_walks(data: Path) -> Iterator[Walk]:
    walks = datasets.casia_b(data, tqdm(datasets.TRAINING_PEOPLE, "CASIA-B"))
    for index, walk in enumerate(walks):
        cycles = cycles_of(walk.masks, datasets.FPS, None)
        slow_camera = cycles_of(walk.masks[::2], datasets.FPS / 2, None) if index % 3 == 0 else []
        yield walk.person, walk.condition, [phase_templates(c) for c in cycles + slow_camera[::2]]


def filmed_walks(people: Iterable[list[Path]]) -> Iterator[Walk]:
    """The walks in each person's clips, found by the same vision stage as at a door."""
    for person, clips in enumerate(tqdm(list(people), "clips"), _FIRST_FILMED):
        for clip in clips:
            for tracklet in tracklets_in(str(clip), open_source(str(clip)).frames(), Settings()):
                yield person, "nm", [phase_templates(cycle) for cycle in tracklet.walk().cycles()]


def rendered_walks(population: int, data: Path | None) -> Iterator[Walk]:
    """Each person walks on several days, and is filmed from several views on each."""
    meshes = MeshPeople(data) if data else None
    for seed in tqdm(range(FIRST_RENDERED_SEED, FIRST_RENDERED_SEED + population), "rendering"):
        rng = np.random.default_rng(seed)
        days = meshes.days(seed) if meshes and seed % _CAPSULES_ONE_IN else capsule_days(seed)
        for walker in islice(days, _RENDERED_DAYS):
            for _ in range(_VIEWS_A_DAY):
                cycles = View.random(rng).film(walker, 1.6, rng).cycles()
                yield seed, "nm", [phase_templates(cycle) for cycle in cycles[:1]]
