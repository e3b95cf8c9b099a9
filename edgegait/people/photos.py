"""Whether a photo is fit to enrol."""

from __future__ import annotations

from pathlib import Path

from edgegait.capture.pictures import read_photo
from edgegait.errors import InputError
from edgegait.face.models import NO_MODELS, FaceEmbedding, FaceModels

LEAST_QUALITY = 0.4
_MOST_TURN = 0.5


def face_to_enrol(path: Path, models: FaceModels | None) -> FaceEmbedding:
    if not models:
        raise InputError(f"{path}: {NO_MODELS}")
    found = models.embeddings_in(read_photo(path))
    if not found:
        raise InputError(f"{path}: no face found; give an upright photo from the front")
    (face, first), *others = found
    if others and 2 * others[0][0].box.height > face.box.height:
        raise InputError(f"{path}: it shows {len(found)} faces; crop it to one")
    if face.turn > _MOST_TURN:
        raise InputError(f"{path}: the face is turned away; give a photo from the front")
    if first.quality < LEAST_QUALITY:
        raise InputError(f"{path}: the face is too small or blurred")
    return first
