"""Writes video files, for the commands that are asked for one."""

from __future__ import annotations

from contextlib import AbstractContextManager
from pathlib import Path

import cv2

from edgegait.compute.arrays import Image
from edgegait.errors import InputError


class VideoWriter(AbstractContextManager["VideoWriter"]):
    """Takes BGR frames. The first sets the video's size, and later ones are scaled to it."""

    def __init__(self, path: Path, fps: float) -> None:
        self._path, self._fps = path, fps
        self._writer = cv2.VideoWriter()
        self._size = (0, 0)

    def write(self, frame: Image) -> None:
        if not self._writer.isOpened():
            self._size = frame.shape[1], frame.shape[0]
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            if not self._writer.open(
                str(self._path.absolute()), cv2.CAP_FFMPEG, codec, self._fps, self._size
            ):
                raise InputError(
                    f"{self._path}: cannot write a video there; name an .mp4 file in a folder that"
                    " exists"
                )
        self._writer.write(cv2.resize(frame, self._size))

    def __exit__(self, *_: object) -> None:
        self._writer.release()
