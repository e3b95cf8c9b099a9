"""Folders of pictures: the frames of a video, or separate photos."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from edgegait.capture.pictures import is_photo, read_photo, read_picture
from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.vision.frames import check_size

_TIMES = "times.txt"
_THUMBNAIL = (32, 32)
_SAME_VIEW = 10  # the median difference, in grey levels, between frames of a fixed camera


class FrameFolder:
    """Pictures in the order of the numbers in their names, timed by times.txt if there is one."""

    live = False

    def __init__(self, folder: Path, fps: float) -> None:
        self._paths = _pictures_in(folder)
        self.name, self.fps, self.length = str(folder), fps, len(self._paths)
        listed, evenly = folder / _TIMES, [index / fps for index in range(self.length)]
        self._times = _times(listed, self.length) if listed.exists() else evenly

    def frames(self) -> Iterator[tuple[Image, float]]:
        for path, seconds in zip(self._paths, self._times, strict=True):
            frame = read_picture(path)
            check_size(frame.shape[1], len(frame))
            yield frame, seconds


def with_photos(sources: Iterable[str], settings: Settings) -> list[str]:
    """The sources, with each folder of photos replaced by the photos in it."""
    return [each for text in sources for each in _photos_in(text, settings) or [text]]


def _photos_in(text: str, settings: Settings) -> list[str]:
    """Pictures are photos if they would last under a second, or if they show different views."""
    folder = Path(os.path.expanduser(text))
    if not (text and os.path.isdir(folder)) or (folder / _TIMES).exists():
        return []
    paths = _pictures_in(folder)
    pairs = list(pairwise(paths))
    sampled = pairs[:: len(pairs) // 3 + 1]
    is_video = len(paths) >= settings.folder_fps and any(_are_one_view(*pair) for pair in sampled)
    return [] if is_video else list(map(str, paths))


def _are_one_view(first: Path, second: Path) -> bool:
    pictures = read_photo(first), read_photo(second)
    a, b = (cv2.resize(p, _THUMBNAIL, interpolation=cv2.INTER_AREA) for p in pictures)
    is_one_size = pictures[0].shape == pictures[1].shape
    return is_one_size and a.shape == b.shape and bool(np.median(cv2.absdiff(a, b)) <= _SAME_VIEW)


def _pictures_in(folder: Path) -> list[Path]:
    pictures = [p for p in folder.iterdir() if p.name[0] != "." and is_photo(str(p))]
    if not pictures:
        raise InputError(f"{folder}: the folder holds no pictures")
    return sorted(pictures, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(24), p.name))


def _times(path: Path, count: int) -> list[float]:
    try:
        times = [float(word) for word in path.read_text("utf-8-sig").split()]
    except ValueError as error:
        raise InputError(
            f"{path}: must be UTF-8 text with one number of seconds a line, such as 1.04"
        ) from error
    if len(times) != count or not all(a < b for a, b in pairwise([-math.inf, *times, math.inf])):
        raise InputError(f"{path}: must give {count} rising times, one for each picture")
    return times
