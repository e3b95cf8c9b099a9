"""Picture files, as cameras and phones save them."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from edgegait.compute.arrays import Image
from edgegait.errors import InputError
from edgegait.storage.files import read_bounded

PICTURES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_UNREADABLE = {".avif", ".dng", ".heic", ".heif"}
_LARGEST_BYTES, _LARGE_PHOTO_BYTES = 64 << 20, 1 << 20


def is_photo(text: str) -> bool:
    return "://" not in text and Path(text).suffix.lower() in PICTURES | _UNREADABLE


def read_picture(path: Path, mode: int = cv2.IMREAD_COLOR) -> Image:
    """Turned as its EXIF says."""
    content = np.frombuffer(read_bounded(path, _LARGEST_BYTES), np.uint8)
    try:
        picture = cv2.imdecode(content, mode) if content.size else None
    except cv2.error as error:
        raise InputError(f"{path}: the picture is too large") from error
    if picture is None:
        raise InputError(f"{path}: not a picture, or cut short; JPEG and PNG can be read")
    return picture


def read_photo(path: Path) -> Image:
    """A large JPEG is halved as it is decoded, which keeps it within a small board's memory."""
    path = path.expanduser()
    is_large = path.stat().st_size > _LARGE_PHOTO_BYTES and path.suffix.lower() in (".jpg", ".jpeg")
    return read_picture(path, cv2.IMREAD_REDUCED_COLOR_2 if is_large else cv2.IMREAD_COLOR)
