"""Fits the face calibrator: `python -m edgegait.lab.calibration.faces DATA MODELS OUT.json`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from edgegait.compute.arrays import unit
from edgegait.face.models import FaceEmbedding, FaceModels
from edgegait.lab.calibration.episodes import Pairs
from edgegait.lab.calibration.fit import fit
from edgegait.lab.faces import FITTING_PEOPLE, at_a_door, lfw, middle_face
from edgegait.recognition.faces import SIMILARITIES, compare_faces
from edgegait.recognition.gallery import Gallery
from edgegait.roster.records import STORED
from edgegait.storage.files import write_json

_EPISODES, _PROBES, _SPOILT_COPIES = 4000, 10, 3
_ROSTERS = (1, 2, 4, 10, 25, 25, 50)
_ONE_CAMERA = 0.4  # the share of episodes in which one camera and light make all faces alike

Person = tuple[list[FaceEmbedding], list[FaceEmbedding]]  # of each photo, the sharp one first


def episode(people: list[Person], models: FaceModels, rng: np.random.Generator) -> Iterator[Pairs]:
    shift = (
        unit(rng.standard_normal(len(people[0][0][0].vector)))
        * rng.uniform(0, 0.7)
        * (rng.random() < _ONE_CAMERA)
    )

    def any_of(faces: list[FaceEmbedding], sharp: float) -> FaceEmbedding:
        face = faces[0 if rng.random() < sharp else rng.integers(len(faces))]
        return FaceEmbedding(unit(face.vector + shift), face.quality)

    order, size, side = rng.permutation(len(people)), rng.choice(_ROSTERS), rng.integers(2)
    enrolled = [
        [face for face in people[p][side] if face.quality >= 0.4] or people[p][side]
        for p in order[:size]
    ]
    stored = [(str(i), models.photo(any_of(faces, 0.5)).vector) for i, faces in enumerate(enrolled)]
    photos, threshold = Gallery.of(stored, STORED, np.float32), models.manifest.threshold
    assert photos and threshold, "the face model needs a threshold"
    for index in [*range(min(size, _PROBES)), *range(size, size + _PROBES)]:
        probe = any_of(people[order[index]][1 - side], 0.2)
        yield Pairs(compare_faces(probe, photos, threshold), np.arange(size) == index)


def main(data: Path, folder: Path, out: Path) -> None:
    models, rng, people = FaceModels(folder), np.random.default_rng(0), []
    torch.manual_seed(0)
    for photos in lfw(data, FITTING_PEOPLE):
        copies = (
            [photo, *(at_a_door(photo, rng) for _ in range(_SPOILT_COPIES))] for photo in photos
        )
        first, second = (
            [face for copy in own if (face := middle_face(models, copy))] for own in copies
        )
        if first and second:
            people.append((first, second))
    rows = (pairs for _ in range(_EPISODES) for pairs in episode(people, models, rng))
    write_json(out, fit(Pairs.of(rows), SIMILARITIES, 4))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
