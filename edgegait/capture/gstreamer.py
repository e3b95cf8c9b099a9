"""A GStreamer pipeline in a child process, since no OpenCV wheel has GStreamer."""

from __future__ import annotations

import fcntl
import os
import select
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import cv2
import numpy as np

from edgegait.capture.geometry import small_size
from edgegait.capture.ring import Taken
from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.errors import InputError

_SIZE, _FPS = (1280, 720), 15
_FIRST_WAIT_S, _WAIT_S = 10, 3
_PIPE_BYTES = 1 << 20
_LONGEST_EXPOSURE_NS = 16_000_000


class GStreamer:
    """Raw frames carry no times, so they are timed as they arrive."""

    live, length = True, None

    def __init__(self, name: str, elements: str, settings: Settings) -> None:
        self.name, self.fps, self._size = name, settings.max_fps, settings.camera_size or _SIZE
        self._settings = settings
        try:
            self._elements = shlex.split(elements)
        except ValueError as error:
            raise InputError(f"{name}: {error}") from error

    @classmethod
    def jetson(cls, sensor: int, settings: Settings) -> GStreamer:
        width, height = settings.camera_size or _SIZE
        fps = max(round(settings.max_fps), _FPS)  # more frames would only be copied and passed over
        elements = (
            f"nvarguscamerasrc sensor-id={sensor} 'exposuretimerange=34000 {_LONGEST_EXPOSURE_NS}'"
            f" ! video/x-raw(memory:NVMM),width={width},height={height},framerate={fps}/1"
            " ! nvvidconv ! video/x-raw,format=BGRx"
        )
        return cls(f"csi:{sensor}", elements, settings)

    def frames(self) -> Iterator[tuple[Image, float]]:
        return self._frames(*self._size)

    def small_frames(self, wants_detail: Callable[[], bool] | None) -> Iterator[Taken]:
        """Without `wants_detail`, GStreamer shrinks them, which a Jetson does in hardware."""
        size = self._size if wants_detail else small_size(self._size, self._settings)
        for frame, seconds in self._frames(*size):
            yield frame, seconds, frame if wants_detail and wants_detail() else None

    def _frames(self, width: int, height: int) -> Iterator[tuple[Image, float]]:
        ours, theirs = os.pipe()
        # Argus prints to stdout, so the frames need a pipe of their own.
        sink = (
            "! videoscale method=bilinear2 ! videoconvert"
            f" ! video/x-raw,format=BGRx,width={width},height={height} ! fdsink fd={theirs}"
        )
        with open(ours, "rb", buffering=0) as pipe:
            with suppress(PermissionError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            child = self._start([*self._elements, *sink.split()], theirs)
            try:
                frame, wait_s = np.empty((height, width, 4), np.uint8), _FIRST_WAIT_S
                while _fill(frame, ours, wait_s):  # four bytes a pixel need no padding
                    yield cv2.cvtColor(frame, cv2.COLOR_BGRA2BGR), time.monotonic()
                    wait_s = _WAIT_S
            finally:
                child.kill()
                child.wait()
        raise InputError(f"{self.name}: the pipeline cannot start, or has stopped")

    def _start(self, words: list[str], descriptor: int) -> subprocess.Popen[bytes]:
        silent = subprocess.DEVNULL  # its messages can hold a URL's password
        try:
            return subprocess.Popen(
                ["gst-launch-1.0", "-q", *words],
                stdin=silent,
                stdout=silent,
                stderr=silent,
                pass_fds=[descriptor],
            )
        except FileNotFoundError as error:
            raise InputError(
                f"{self.name}: gst-launch-1.0 is missing; install gstreamer1.0-tools"
            ) from error
        finally:
            os.close(descriptor)


def _fill(frame: Image, pipe: int, wait_s: float) -> bool:
    rest = frame.data.cast("B")
    while (
        len(rest) and select.select([pipe], [], [], wait_s)[0] and (count := os.readv(pipe, [rest]))
    ):
        rest = rest[count:]
    return not len(rest)
