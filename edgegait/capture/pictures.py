"""Picture files, as cameras and phones save them. Their content says what they are."""

from __future__ import annotations

import io
import os
import re
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np

from edgegait.compute.arrays import Image
from edgegait.errors import InputError
from edgegait.storage.files import read_bounded
from edgegait.vision.frames import LARGEST_SIDE

# A file with one of these names is taken for a damaged picture if its content says nothing.
_SUFFIXES = re.compile(r"\.(avif|bmp|dng|hei[cf]|jfif|jpe?g|p[gp]m|png|tiff?|webp)$", re.IGNORECASE)
_SIGNATURES = re.compile(
    rb"(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<avif>....ftypavif)"
    rb"|(?P<heic>....ftyp(hei[cmsx]|mif1))|(?P<video>....ftyp)"
    rb"|(?P<other>\x89PNG|BM....\0\0\0\0|II\*\0|MM\0\*|RIFF....WEBP|P[1-6]\s)",
    re.DOTALL,
)
_NEXT_JPEG = b"\xff\xd9\xff\xd8\xff"
_MOST_JPEGS = 4  # a phone appends a preview, a depth map and a gain map; more make a video
_LARGEST_BYTES, _LARGE_PHOTO_BYTES, _SAMPLE_BYTES = 64 << 20, 1 << 20, 4 << 20


def is_photo(text: str) -> bool:
    """An animated GIF, or a raw stream of JPEGs, is a video."""
    path = Path(os.path.expanduser(text))
    if not os.path.isfile(path):
        return False
    with path.open("rb") as file:
        kind, has_suffix = _kind(file.read(16)), bool(_SUFFIXES.search(text))
        if kind == "jpeg" and not has_suffix:
            return file.read(_SAMPLE_BYTES).count(_NEXT_JPEG) < _MOST_JPEGS
    if kind == "gif":
        from edgegait.capture.demuxer import has_one_frame

        return has_one_frame(path)
    return kind != "video" if kind else has_suffix


def read_picture(path: Path, *, halve_large: bool = False) -> Image:
    """In BGR, and turned as its EXIF says."""
    content = read_bounded(path, _LARGEST_BYTES)
    kind = _kind(content)
    if kind == "heic":
        return _read_heic(path, content)
    if kind in ("gif", "avif"):  # which OpenCV 4.11 lacks
        from edgegait.capture.demuxer import first_frame

        return first_frame(path)
    is_halved = halve_large and kind == "jpeg" and len(content) > _LARGE_PHOTO_BYTES
    mode = cv2.IMREAD_REDUCED_COLOR_2 if is_halved else cv2.IMREAD_COLOR
    try:
        picture = cv2.imdecode(np.frombuffer(content, np.uint8), mode) if content else None
    except cv2.error as error:
        raise InputError(f"{path}: the picture is too large") from error
    if picture is None:
        raise _unreadable(path)
    return picture


def read_photo(path: Path) -> Image:
    """A large JPEG is halved as it is decoded, which keeps it within a small board's memory."""
    return read_picture(path.expanduser(), halve_large=True)


def _kind(content: bytes) -> str | None:
    return found.lastgroup if (found := _SIGNATURES.match(content)) else None


def _read_heic(path: Path, content: bytes) -> Image:
    pi_heif = import_module("pi_heif")  # from the extra `heic`
    try:
        picture = pi_heif.open_heif(io.BytesIO(content), bgr_mode=True)
        if picture.size[0] * picture.size[1] <= LARGEST_SIDE**2:
            return np.ascontiguousarray(np.atleast_3d(np.asarray(picture))[..., :3])
    except (ValueError, EOFError, SyntaxError, RuntimeError) as error:
        raise _unreadable(path) from error
    raise InputError(f"{path}: the picture is too large")


def _unreadable(path: Path) -> InputError:
    return InputError(f"{path}: not a picture, or cut short; JPEG, PNG and HEIC can be read")
