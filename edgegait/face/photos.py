"""Photos, as phones save them."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from edgegait.arrays import Image
from edgegait.capture.sources import PICTURES
from edgegait.errors import InputError
from edgegait.face.models import FaceModels, Print

LARGEST_BYTES = 64 << 20
NO_MODELS = "a photo needs face models; run `edgegait models fetch`"
_LARGE_BYTES = 1 << 20
_UNREADABLE = {".avif", ".dng", ".heic", ".heif"}
_LEAST_QUALITY = 0.4
_MOST_TURN = 0.5


def is_photo(text: str) -> bool:
    return "://" not in text and Path(text).suffix.lower() in PICTURES | _UNREADABLE


def read_photo(path: Path) -> Image:
    """Turned as its EXIF says."""
    path = path.expanduser()
    if (size := path.stat().st_size) > LARGEST_BYTES:
        raise InputError(f"{path}: larger than {LARGEST_BYTES >> 20} MB")
    # A JPEG is halved as it is decoded, which keeps a large one within a small board's memory.
    is_large = size > _LARGE_BYTES and path.suffix.lower() in (".jpg", ".jpeg")
    mode = cv2.IMREAD_REDUCED_COLOR_2 if is_large else cv2.IMREAD_COLOR
    try:
        picture = cv2.imdecode(np.fromfile(path, np.uint8), mode)
    except cv2.error:  # empty, or past OpenCV's limit of pixels
        picture = None
    if picture is None:
        raise InputError(f"{path}: not a picture that can be read; save it as JPEG or PNG")
    return picture


def print_to_enrol(path: Path, models: FaceModels | None) -> Print:
    if not models:
        raise InputError(f"{path}: {NO_MODELS}")
    found = models.prints_in(read_photo(path))
    if not found:
        raise InputError(f"{path}: no face found; give an upright photo from the front")
    (face, first), *others = found
    if others and 2 * others[0][0].box.height > face.box.height:
        raise InputError(f"{path}: it shows {len(found)} faces; crop it to one")
    if face.turn > _MOST_TURN:
        raise InputError(f"{path}: the face is turned away; give a photo from the front")
    if first.quality < _LEAST_QUALITY:
        raise InputError(f"{path}: the face is too small or blurred")
    return first
