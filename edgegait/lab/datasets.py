"""Readers for the public data sets that train and measure edgegait."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

import cv2
import numpy as np

from edgegait.baselines.markers import Markers
from edgegait.compute.arrays import Image
from edgegait.errors import InputError

FPS = 25
TRAINING_PEOPLE = range(1, 75)
VALIDATION_PEOPLE = range(75, 100)
CCP_TRAINING, CCP_TEST = slice(0, 600), slice(600, None)
_GIST_NOISY_ROWS = 8
_LIMBS = {
    "shoulder": 4,
    "elbow": 5,
    "wrist": 6,
    "hand": 7,
    "hip": 12,
    "knee": 13,
    "ankle": 14,
    "toe": 15,
}
_KINECT = {"pelvis": 0, "neck": 2, "head": 3} | {
    f"{name}_{side}": index + 4 * (side == "r") for side in "lr" for name, index in _LIMBS.items()
}


@dataclass(frozen=True)
class CasiaWalk:
    person: int
    condition: str  # nm, bg or cl: normal, with a bag, in a coat
    take: int
    view: int  # degrees; 0 faces the camera
    masks: Image

    @property
    def in_gallery(self) -> bool:
        return self.condition == "nm" and self.take <= 4


def existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} is missing; docs/accuracy.md says how the data is laid out")
    return path


def packed_masks(path: Path) -> Iterator[tuple[str, Image]]:
    with np.load(existing(path)) as walks:
        for key in walks.files:
            yield key, np.unpackbits(walks[key], axis=1)


def casia_b(data: Path, people: Iterable[int]) -> Iterator[CasiaWalk]:
    for person in people:
        for key, masks in packed_masks(data / "casia-b" / f"{person:03}.npz"):
            condition, take, view = key.split("-")
            yield CasiaWalk(person, condition, int(take), int(view), masks)


def labelled_clips(folder: Path) -> dict[str, list[Path]]:
    """Each person's clips in a user's data set: a folder of videos or of folders of frames."""

    def visible(parent: Path) -> list[Path]:
        litter = ("thumbs.db", "desktop.ini", "__macosx")
        return sorted(
            p for p in parent.iterdir() if p.name[0] != "." and p.name.lower() not in litter
        )

    people = {
        person.name: visible(person) for person in visible(existing(folder)) if person.is_dir()
    }
    if len(people) < 2 or any(len(clips) < 2 for clips in people.values()):
        raise InputError(
            f"{folder} must hold a folder for each of two or more people, with two or more clips in"
            " each"
        )
    return people


@dataclass(frozen=True)
class GistWalk:
    person: int
    kind: str  # normal, or one of five acted disorders
    take: int
    markers: Markers


def gist(data: Path) -> Iterator[GistWalk]:
    """The GIST walks, without their noisy first rows. Their timestamps wrap every minute."""
    for person, path in enumerate(sorted(existing(data / "gist").glob("*.npz"))):
        with np.load(path) as walks:
            for key in walks.files:
                rows, (kind, take) = walks[key][_GIST_NOISY_ROWS:] / 1000, key.split("-")
                points = rows[:, 1:].reshape(len(rows), -1, 3)[:, list(_KINECT.values())]
                markers = Markers(
                    list(_KINECT),
                    (rows[:, 0] - rows[0, 0]) % 60,
                    points[..., [0, 2, 1]] * [-1, 1, 1],
                )
                yield GistWalk(person, kind, int(take), markers)


def ccp(data: Path, people: slice) -> Iterator[tuple[Image, Image]]:
    """Street photos of whole people, each with its 0/255 mask."""
    with ZipFile(existing(data / "ccp" / "people.zip")) as archive:
        for name in sorted(name[:-4] for name in archive.namelist() if name.endswith(".jpg"))[
            people
        ]:
            photo, mask = (
                np.frombuffer(archive.read(name + kind), np.uint8) for kind in (".jpg", ".png")
            )
            yield (
                np.asarray(cv2.imdecode(photo, cv2.IMREAD_COLOR)),
                np.asarray(cv2.imdecode(mask, cv2.IMREAD_GRAYSCALE)),
            )


def pointing(data: Path) -> Iterator[tuple[str, int, int, int, Path]]:
    """Each photo's person, series, tilt, pan and file."""
    for path in sorted(existing(data / "pointing04").glob("*/*.jpg")):
        series, tilt, pan = map(int, re.findall(r"[+-]?\d+", path.stem))
        yield path.parent.name, series, tilt, pan, path
