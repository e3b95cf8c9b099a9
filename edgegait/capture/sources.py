"""Video files, folders of frames, cameras and streams, behind one interface."""

from __future__ import annotations

import math
import os
import re
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import cv2

from edgegait.capture.gstreamer import GStreamer
from edgegait.capture.picamera import PiCamera
from edgegait.capture.pictures import PICTURES, read_picture
from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.vision.frames import check_size

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # its messages can hold a URL's password
os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "3")

_TIMEOUTS = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 8000, cv2.CAP_PROP_READ_TIMEOUT_MSEC, 3000]
_USUAL_FPS = 25.0
_LONGEST_WAIT_S = 2.9
_LONGEST_STEP_S = 5
_LONGEST_DAMAGE = 50  # frames in a row that cannot be decoded


class Source(Protocol):
    name: str  # safe to show: it holds no password
    live: bool
    fps: float  # nominal; only the timestamps measure time

    @property
    def length(self) -> int | None:
        """In frames, if known."""

    def frames(self, *, full_size: bool = False) -> Iterator[tuple[Image, float]]:
        """BGR frames and their times in seconds, from the start each time that it is called.

        Without `full_size`, a camera that can shrink its frames for nothing may do so.
        """


def open_source(text: str, settings: Settings | None = None, base: Path = Path()) -> Source:
    path, settings = base / os.path.expanduser(text), settings or Settings()
    if text.startswith("gst:"):
        return GStreamer("gst", text[4:], settings)
    if (board := re.fullmatch(r"(picamera|csi)(?::(\d))?", text)) and not path.exists():
        return (PiCamera if board[1] == "picamera" else GStreamer.jetson)(
            int(board[2] or 0), settings
        )
    if re.match(r"\w+://", text):
        return Stream(text)
    if text.startswith(("/dev/video", "/dev/v4l/")) or (text.isdecimal() and not path.exists()):
        return Camera(text, settings)
    if text and path.is_dir():
        return FrameFolder(path, settings.folder_fps)
    if path.is_file():
        return VideoFile(path)
    raise InputError(f"{text}: no such file or folder")


def _decoded(capture: cv2.VideoCapture, retries: int = 0) -> Iterator[tuple[Image, float]]:
    try:
        failures = 0
        while failures <= retries:
            read, frame = capture.read()
            failures = 0 if read else failures + 1
            if read:
                yield frame, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
    finally:
        capture.release()


def _live(capture: cv2.VideoCapture, *, has_clock: bool) -> Iterator[tuple[Image, float]]:
    """Frames timed by the camera's own clock for as long as that runs, and by ours otherwise."""
    seconds, theirs, ours = 0.0, math.inf, time.monotonic()
    for frame, stamp in _decoded(capture):
        now = time.monotonic()
        if now - ours > _LONGEST_WAIT_S and theirs != math.inf:
            return  # after each time-out, a decoder hands over one more old frame
        seconds += (
            stamp - theirs if has_clock and 0 < stamp - theirs < _LONGEST_STEP_S else now - ours
        )
        theirs, ours = stamp, now
        yield frame, seconds


class VideoFile:
    live = False

    def __init__(self, path: Path) -> None:
        self.name, self._path = str(path), path
        capture = self._open()
        fps, count = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.fps = fps if 0 < fps < 1000 else _USUAL_FPS
        self.length = int(count) if count > 0 else None
        if capture.isOpened():  # before a frame is decoded
            check_size(
                *(
                    int(capture.get(side))
                    for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
                )
            )
        is_text = capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"ansi")
        if is_text or not any(True for _ in _decoded(capture, _LONGEST_DAMAGE)):
            raise InputError(f"{path}: not a video, or empty, or cut short")

    def frames(self, *, full_size: bool = False) -> Iterator[tuple[Image, float]]:
        last = -math.inf
        for frame, seconds in _decoded(self._open(), _LONGEST_DAMAGE):
            last = seconds if seconds > last else last + 1 / self.fps  # raw streams carry no times
            yield frame, last

    def _open(self) -> cv2.VideoCapture:
        # By descriptor, since a name need not be UTF-8, and FFmpeg reads `a:b` as a protocol.
        with self._path.open("rb") as file:
            return cv2.VideoCapture(f"/dev/fd/{file.fileno()}", cv2.CAP_FFMPEG)


class FrameFolder:
    """Pictures in the order of the numbers in their names, timed by times.txt if there is one."""

    live = False

    def __init__(self, folder: Path, fps: float) -> None:
        pictures = (
            p for p in folder.iterdir() if p.suffix.lower() in PICTURES and p.name[0] != "."
        )
        self._paths = sorted(
            pictures, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(24), p.name)
        )
        if not self._paths:
            raise InputError(f"{folder}: the folder holds no pictures")
        self.name, self.fps, self.length = str(folder), fps, len(self._paths)
        listed = folder / "times.txt"
        self._times = (
            _times(listed, self.length)
            if listed.exists()
            else [i / fps for i in range(self.length)]
        )

    def frames(self, *, full_size: bool = False) -> Iterator[tuple[Image, float]]:
        for path, seconds in zip(self._paths, self._times, strict=True):
            yield read_picture(path), seconds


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


class Camera:
    """A V4L2 device, timed by its driver."""

    live, fps, length = True, _USUAL_FPS, None

    def __init__(self, device: str, settings: Settings) -> None:
        self._size = settings.camera_size
        self.name = f"/dev/video{device}" if device.isdecimal() else device

    def frames(self, *, full_size: bool = False) -> Iterator[tuple[Image, float]]:
        capture = cv2.VideoCapture(self.name, cv2.CAP_V4L2)
        if self._size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._size[1])
        yield from _live(capture, has_clock=True)
        raise InputError(f"{self.name}: the camera is missing, busy or has stopped")


class Stream:
    live, fps, length = True, _USUAL_FPS, None

    def __init__(self, url: str) -> None:
        self._url = url
        # Cameras take passwords before the host, in the path and in the query.
        scheme, _, rest = url.partition("://")
        self.name = f"{scheme}://{re.split('[/?#]', rest.rpartition('@')[2])[0]}"

    def frames(self, *, full_size: bool = False) -> Iterator[tuple[Image, float]]:
        has_clock = self._url.lower().startswith("rtsp")  # MJPEG over HTTP has none
        yield from _live(
            cv2.VideoCapture(self._url, cv2.CAP_FFMPEG, _TIMEOUTS), has_clock=has_clock
        )
        raise InputError(f"{self.name}: the stream cannot be opened, or has stopped")
