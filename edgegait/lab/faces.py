"""LFW's photos, as they are and as a door camera would show them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from zipfile import ZipFile

import cv2
import numpy as np

from edgegait.compute.arrays import Image
from edgegait.face.models import FaceEmbedding, FaceModels
from edgegait.lab.datasets import existing

FITTING_PEOPLE, TEST_PEOPLE = slice(0, 420), slice(420, None)
_FACE_PX = 125  # in LFW's photos


def lfw(data: Path, people: slice) -> Iterator[list[Image]]:
    """Each person's gallery photo and probe photo."""
    with ZipFile(existing(data / "lfw" / "faces.zip")) as archive:
        for person in sorted({name[:3] for name in archive.namelist()})[people]:
            files: Iterable[bytes] = (archive.read(f"{person}_{side}.jpg") for side in "ab")
            yield [
                np.asarray(cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR))
                for file in files
            ]


def at_a_door(photo: Image, rng: np.random.Generator) -> Image:
    """Degrade a photo: shrink the face to 22 to 90 pixels, often blur it, and compress it."""
    blurred = cv2.GaussianBlur(photo, (0, 0), 0.3 + 5 * rng.random() ** 2.5)
    zoom = 22 * (90 / 22) ** rng.random() / _FACE_PX
    small = cv2.resize(blurred, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    packed = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(50, 95))])[1]
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))


def middle_face(models: FaceModels, photo: Image) -> FaceEmbedding | None:
    found = models.embeddings_in(photo)
    found.sort(key=lambda pair: abs(pair[0].box.left + pair[0].box.right - photo.shape[1]))
    return found[0][1] if found else None
