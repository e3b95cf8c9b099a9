"""A Raspberry Pi camera, through picamera2."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from importlib import import_module
from typing import Any

import cv2

from edgegait.capture.geometry import shrunk, small_size
from edgegait.capture.ring import Taken
from edgegait.compute.arrays import Image
from edgegait.config import Settings
from edgegait.errors import InputError

_WIDTH = 1280
_FPS = 15
_WAIT_S = 2.0
_BUFFERS = 4
_FULL_VIEW = 0.95  # of the widest mode's area
_SHORT_EXPOSURE = 1  # libcamera's AeExposureModeEnum.Short: gain rises before the shutter slows
_LONGEST_EXPOSURE_US = 20_000  # longer blurs a swinging leg
_AMPLE_LIGHT_GAIN = 1.5
_MANUAL_FOCUS = 0  # libcamera's AfModeEnum.Manual; a hunting lens would change the whole picture
_FOCUS_M = 2.5


class PiCamera:
    live, length = True, None

    def __init__(self, number: int, settings: Settings) -> None:
        self.name, self.fps = f"picamera:{number}", max(settings.max_fps, _FPS)
        self._number, self._settings = number, settings

    def frames(self) -> Iterator[tuple[Image, float]]:
        for _, seconds, detail in self.small_frames(lambda: True):
            assert detail is not None
            yield detail, seconds

    def small_frames(self, wants_detail: Callable[[], bool] | None) -> Iterator[Taken]:
        """The camera shrinks them itself. Without `wants_detail`, it makes no large ones at all."""
        os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
        try:
            module = import_module("picamera2")
        except ImportError as error:
            raise InputError(
                f"{self.name}: picamera2 is missing; install python3-picamera2"
            ) from error
        try:
            with closing(_opened(module.Picamera2, self._number)) as camera:
                self._configure(camera, has_detail=bool(wants_detail))
                yield from _captured(camera, wants_detail)
        except Exception as error:  # picamera2 and libcamera share no narrower base
            raise InputError(f"{self.name}: the camera is missing, busy or has stopped") from error

    def _configure(self, camera: Any, *, has_detail: bool) -> None:
        settings, frame_us = self._settings, round(1e6 / self.fps)
        mode = _full_view_mode(camera.sensor_modes, self.fps, (settings.camera_size or [_WIDTH])[0])
        size = settings.camera_size or shrunk(mode["size"], _WIDTH / mode["size"][0])
        small = small_size(size, settings)
        controls: dict[str, object] = {
            "FrameDurationLimits": (frame_us, frame_us),
            "AeExposureMode": _SHORT_EXPOSURE,
        }
        if "LensPosition" in camera.camera_controls:  # in dioptres; it would stay at one metre
            controls |= {"AfMode": _MANUAL_FOCUS, "LensPosition": 1 / _FOCUS_M}
        camera.configure(
            camera.create_video_configuration(
                main={"size": size if has_detail else small, "format": "RGB888"},  # B, G, R
                lores={"size": small, "format": "YUV420"} if has_detail else None,
                raw=None,
                sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
                controls=controls,
                buffer_count=_BUFFERS,
            )
        )


def _opened(kind: Any, number: int) -> Any:
    """When its constructor fails, picamera2 leaves a pipe open, and each retry would leak one."""
    camera = kind.__new__(kind)
    try:
        camera.__init__(number)
    except Exception:
        if (pipe := getattr(camera, "notifymeread", None)) and not pipe.closed:
            pipe.close()
            os.close(camera.notifyme_w)
        raise
    return camera


def _full_view_mode(modes: list[dict[str, Any]], fps: float, width: int) -> dict[str, Any]:
    """Left to itself, picamera2 takes the mode nearest in size, which often crops the view."""

    def area(mode: dict[str, Any]) -> int:
        return int(mode["crop_limits"][2] * mode["crop_limits"][3])

    fast = [mode for mode in modes if mode["fps"] >= fps] or modes
    whole = [mode for mode in fast if area(mode) >= _FULL_VIEW * max(map(area, fast))]
    whole.sort(key=lambda mode: (mode["size"], -mode["bit_depth"]))
    return next((mode for mode in whole if mode["size"][0] >= width), whole[-1])


def _captured(camera: Any, wants_detail: Callable[[], bool] | None) -> Iterator[Taken]:
    stream, is_shutter_held = "lores" if wants_detail else "main", False
    width = camera.camera_configuration()[stream]["size"][0]  # which configure may have changed
    camera.start()
    try:
        while True:
            with camera.captured_request(wait=_WAIT_S) as request:
                frame, metadata = request.make_array(stream), request.get_metadata()
                detail = request.make_array("main") if wants_detail and wants_detail() else None
            if stream == "lores":  # its rows keep their padding
                frame = cv2.cvtColor(frame, cv2.COLOR_YUV2BGR_I420)[:, :width]
            if _needs_held_shutter(metadata, is_shutter_held) != is_shutter_held:
                is_shutter_held = not is_shutter_held
                camera.set_controls({"ExposureTime": _LONGEST_EXPOSURE_US * is_shutter_held})
            yield frame, metadata["SensorTimestamp"] / 1e9, detail
    finally:
        camera.cancel_all_and_flush()  # or a capture that timed out would block the closing


def _needs_held_shutter(metadata: dict[str, Any], is_held: bool) -> bool:
    """Even the short mode goes to 60 ms at dusk. With the shutter held, only the gain adapts."""
    exposure_us, gain = metadata.get("ExposureTime", 0), metadata.get("AnalogueGain", 1)
    if is_held:
        return bool(exposure_us * gain > _AMPLE_LIGHT_GAIN * _LONGEST_EXPOSURE_US)
    return bool(exposure_us > 1.05 * _LONGEST_EXPOSURE_US and gain > _AMPLE_LIGHT_GAIN)
