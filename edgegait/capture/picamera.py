"""A Raspberry Pi camera, through picamera2."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from typing import Any

import cv2

from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.errors import InputError

_SIZE = (1280, 960)
_FPS = 15
_WAIT_S = 2.0
_BUFFERS = 4
_SHORT_EXPOSURE = 1  # libcamera's AeExposureModeEnum.Short: gain rises before the shutter slows


class PiCamera:
    live, length = True, None

    def __init__(self, number: int, settings: Settings) -> None:
        self.name, self.fps = f"picamera:{number}", max(settings.max_fps, _FPS)
        self._number, self._size = number, settings.camera_size or _SIZE
        self._rows = settings.working_height
        self._is_on_its_side = settings.rotation in (90, 270)

    def frames(self, *, full_size: bool = False) -> Iterator[tuple[Image, float]]:
        os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
        try:
            module = import_module("picamera2")
        except ImportError as error:
            raise InputError(
                f"{self.name}: picamera2 is missing; install python3-picamera2"
            ) from error
        try:
            with closing(module.Picamera2(self._number)) as camera:
                yield from self._captured(camera, "main" if full_size else "lores")
        except Exception as error:  # picamera2 and libcamera share no narrower base
            raise InputError(f"{self.name}: the camera is missing, busy or has stopped") from error

    def _captured(self, camera: Any, stream: str) -> Iterator[tuple[Image, float]]:
        shrink = min(self._rows / self._size[0 if self._is_on_its_side else 1], 1)
        frame_us = round(1e6 / self.fps)
        camera.configure(
            camera.create_video_configuration(
                main={"size": self._size, "format": "RGB888"},  # B, G, R in memory
                lores={
                    "size": tuple(round(side * shrink / 2) * 2 for side in self._size),
                    "format": "YUV420",
                },
                controls={
                    "FrameDurationLimits": (frame_us, frame_us),
                    "AeExposureMode": _SHORT_EXPOSURE,
                },
                buffer_count=_BUFFERS,
            )
        )
        width = camera.camera_configuration()[stream]["size"][0]  # which configure may have changed
        camera.start()
        try:
            while True:
                with camera.captured_request(wait=_WAIT_S) as request:
                    pixels, nanoseconds = (
                        request.make_array(stream),
                        request.get_metadata()["SensorTimestamp"],
                    )
                if stream == "lores":  # its rows keep their padding
                    pixels = cv2.cvtColor(pixels, cv2.COLOR_YUV2BGR_I420)[:, :width]
                yield pixels, nanoseconds / 1e9
        finally:
            camera.cancel_all_and_flush()  # or a capture that timed out would block the closing
