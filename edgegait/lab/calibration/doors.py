"""Randomised doors: embedded walks of many people on several days, under two cameras each."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from edgegait.compute.arrays import Image, Integers
from edgegait.gait.cycles import Cycle, spread_over
from edgegait.gait.embedding import Embedding, embedding_of
from edgegait.gait.network import GaitModel
from edgegait.gait.templates import facing_left, phase_templates
from edgegait.lab.training.gait_augment import augment
from edgegait.lab.training.gait_cameras import OddCamera
from edgegait.lab.training.gait_spoil import spoilt
from edgegait.lab.training.recipe import GaitRecipe
from edgegait.lab.walkers.filming import View
from edgegait.lab.walkers.people import MeshPeople, capsule_days
from edgegait.vision import fingerprint

_FIRST_SEED = 50_000  # Training uses higher seeds, and tests and evaluation lower ones.
_PEOPLE, _DAYS, _WALKS_A_DAY = 20, 5, 2
_ODD_CAMERAS, _SECOND_CAMERA, _SPOILT = 0.6, 0.25, 0.08
_SPOILT_HEIGHT = 0.12  # the spread of the log of a spoilt outline's height
_ANOTHER_DAY = GaitRecipe(steps=1, coat=0.6, stride=1, tilt=0.5, mirror=0, patch=0.2)
_SCENES = np.eye(2, fingerprint.SIZE, dtype=np.float32)


class Filmed(NamedTuple):
    """One walk. Walks of one person with one `day` are in the same clothes."""

    person: int
    day: int
    view: int
    cycles: list[Cycle]
    templates: Image

    @classmethod
    def of(cls, person: int, day: int, view: int, cycles: Sequence[Cycle]) -> Filmed:
        kept = spread_over(cycles)
        return cls(
            person, day, view, kept, np.array([facing_left(phase_templates(c)) for c in kept])
        )


@dataclass(frozen=True)
class Door:
    """One row for each walk."""

    person: Integers
    day: Integers
    camera: Integers  # 0 for the door's own, and 1 for that camera moved, or another
    embeddings: Embedding
    has_bodies: bool  # whether sizes in pixels mean anything


def real_doors(
    model: GaitModel, walks: Iterable[Filmed], rng: np.random.Generator
) -> Iterator[Door]:
    """Each takes one view of the people, and another or the same for its second camera."""
    views = defaultdict(list)
    for walk in walks:
        views[walk.view].append(walk)
    ordered = sorted(views)
    usual = [*ordered, *[ordered[0], ordered[len(ordered) // 2]] * 3]  # head-on and side-on
    while True:
        view = rng.choice(usual)
        other = rng.choice(ordered) if rng.random() < 0.5 else view
        here, there = (_with_other_days(views[v], rng) for v in (view, other))
        second = [walk for walk in there if rng.random() < _SECOND_CAMERA]
        taken = {(walk.person, walk.day, id(walk.cycles)) for walk in second}
        first = [walk for walk in here if (walk.person, walk.day, id(walk.cycles)) not in taken]
        yield _door(model, first, second, rng, has_bodies=False)


def rendered_doors(
    model: GaitModel, meshes: MeshPeople | None, rng: np.random.Generator
) -> Iterator[Door]:
    while True:
        view = View.random(rng)
        raised = replace(view.camera, height_m=view.camera.height_m * rng.lognormal(0, 0.2))
        views = view, replace(view, camera=raised) if rng.random() < 0.5 else View.random(rng)
        days = meshes.days if meshes and rng.random() < 0.7 else capsule_days
        seen: list[list[Filmed]] = [[], []]
        for person in _FIRST_SEED + rng.choice(_FIRST_SEED, _PEOPLE, replace=False):
            for day, walker in enumerate(islice(days(person), _DAYS)):
                for camera in rng.random(_WALKS_A_DAY + 2 * (day == 0)) < _SECOND_CAMERA * 0.6:
                    if (
                        cycles := views[int(camera)]
                        .film(walker, rng.uniform(1.3, 2.2), rng)
                        .cycles()
                    ):
                        seen[int(camera)].append(Filmed.of(person, day, 0, cycles))
        yield _door(model, seen[0], seen[1], rng, has_bodies=True)


def _with_other_days(walks: list[Filmed], rng: np.random.Generator) -> list[Filmed]:
    """Public data shows each person in one sitting, so some walks get a change of dress."""
    changed = []
    for index, walk in enumerate(walks):
        if rng.random() < 0.25:  # Its cycles are laid side by side, so that all change alike.
            joined = torch.from_numpy(np.concatenate(list(walk.templates), axis=2))[None]
            dressed = augment(joined, _ANOTHER_DAY)[0].clamp(0, 255).byte().numpy()
            walk = walk._replace(
                day=-1 - index, templates=np.stack(np.split(dressed, len(walk.cycles), axis=2))
            )
        changed.append(walk)
    return changed


def _door(
    model: GaitModel,
    first: list[Filmed],
    second: list[Filmed],
    rng: np.random.Generator,
    *,
    has_bodies: bool,
) -> Door:
    own = OddCamera.random(rng) if rng.random() < _ODD_CAMERAS else OddCamera()
    moved = replace(
        own,
        roll_rad=abs(own.roll_rad + rng.normal(0, 0.07)),
        keystone=abs(own.keystone + rng.normal(0, 0.1)),
    )
    rows = []
    for camera, (walks, lens) in enumerate([(first, own), (second, moved)]):
        for walk in walks:
            count = rng.integers(len(walk.cycles)) + 1 if rng.random() < 0.4 else len(walk.cycles)
            templates = lens(torch.from_numpy(walk.templates[:count]).float(), one_walk=True)
            is_spoilt = rng.random() < _SPOILT
            pictures = (
                (spoilt(templates, one_walk=True) if is_spoilt else templates).clamp(0, 255).byte()
            )
            features = list(map(model.describe, walk.cycles, pictures.numpy()))
            embedding = embedding_of(
                features, _SCENES[camera] if has_bodies else fingerprint.UNKNOWN
            )
            embedding["place"][2] *= rng.lognormal(0, _SPOILT_HEIGHT * is_spoilt)
            rows.append((walk.person, walk.day, camera, embedding))
    person, day, cameras, embeddings = map(np.array, zip(*rows, strict=True))
    return Door(person, day, cameras, embeddings, has_bodies)
