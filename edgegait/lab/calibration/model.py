"""Measures all that a gait model carries in its file for making decisions."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

import msgspec
import numpy as np
import torch

from edgegait.errors import InputError
from edgegait.gait.network import GaitModel
from edgegait.lab.calibration.doors import Door, Filmed, real_doors, rendered_doors
from edgegait.lab.calibration.fit import fit_gait
from edgegait.lab.training.gait_cameras import OddCamera
from edgegait.lab.walkers.filming import View
from edgegait.lab.walkers.people import MeshPeople, capsule_days
from edgegait.recognition.cohort import Cohort

FEWEST_PEOPLE = 8
COHORT = 600
_COHORT_SEED = 10_000_000
_DIRECTIONS, _CAMERA_WEIGHT = 32, 2
_FLOOR = 6  # A direction with this many times the mean variance is halved.


def cohort_of(model: GaitModel, meshes: MeshPeople | None) -> Cohort:
    """Every model embeds the same walks, so that a door can carry its site over to a new one."""
    torch.manual_seed(0)
    vectors = []
    for seed in range(_COHORT_SEED, _COHORT_SEED + COHORT):
        rng = np.random.default_rng(seed)
        walker = next(meshes.days(seed) if meshes and seed % 4 else capsule_days(seed))
        while not (cycles := View.random(rng).film(walker, 1.6, rng).cycles()):
            continue
        templates = torch.from_numpy(Filmed.of(0, 0, 0, cycles[:1]).templates).float()
        seen = OddCamera.random(rng)(templates) if seed % 3 else templates
        vectors.append(model.read_templates(seen[0].clamp(0, 255).byte().numpy())[0])
    return Cohort.of(np.array(vectors), f"{COHORT} {'meshes' if meshes else 'capsules'} 1")


def with_nuisance(cohort: Cohort, real: Sequence[Door], rendered: Sequence[Door]) -> Cohort:
    """The directions in which doors differ, and in which one person's walks at a door do.

    The latter come from rendered people alone. The real ones would be flattered by directions
    that were their own, and the calibrator that is then fitted to them would be too bold.
    """
    means = [
        door.embeddings["vector"][door.camera == 0].mean(axis=0) for door in (*real, *rendered)
    ]
    changes = []
    for door in rendered:
        vectors, people = (v[door.camera == 0] for v in (door.embeddings["vector"], door.person))
        changes += [(own := vectors[people == p]) - own.mean(axis=0) for p in np.unique(people)]
    cameras, days = (rows.T @ rows / len(rows) for rows in (np.array(means), np.vstack(changes)))
    variances, axes = np.linalg.eigh(_CAMERA_WEIGHT * cameras + days)
    shares = variances / (variances + _FLOOR * variances.mean())
    directions = (axes * np.sqrt(shares.clip(0))).T[-_DIRECTIONS:]
    return msgspec.structs.replace(cohort, nuisance=directions.astype("<f2").tobytes())


def decision_metadata(
    model: GaitModel, walks: Sequence[Filmed], meshes: MeshPeople | None, doors: int
) -> dict[str, str]:
    """`walks` are of real people whom the model was not trained on."""
    if (people := len({walk.person for walk in walks})) < FEWEST_PEOPLE:
        raise InputError(
            f"calibration needs {FEWEST_PEOPLE} validation people or more, not {people}"
        )
    rng = np.random.default_rng(0)
    real = list(islice(real_doors(model, walks, rng), doors))
    rendered = list(islice(rendered_doors(model, meshes, rng), doors // 2 + 1))
    cohort = with_nuisance(cohort_of(model, meshes), real, rendered)
    carried = {"cohort": cohort, "calibration": fit_gait(real, rendered, cohort, rng)}
    return {key: msgspec.json.encode(value).decode() for key, value in carried.items()}
