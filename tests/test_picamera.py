"""picamera2's real code opens and configures the camera. Only the frames are made up."""

import gc
import os
import sys
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from types import SimpleNamespace
from unittest.mock import MagicMock

import cv2
import numpy as np
import pytest

from edgegait import InputError
from edgegait.capture import reader
from edgegait.capture.feed import Feed
from edgegait.capture.sources import open_source
from edgegait.config import Settings
from tests import libcamera

ORANGE = (30, 130, 230)


class Streaming:
    """What picamera2's source says of a running camera: few buffers, padded rows, time-outs."""

    frames_until_fault = 5
    light = staticmethod(lambda count: 5000)  # the exposure that is needed, times the gain

    def start(self):
        self.count, self.is_lent, self.is_waiting, self.copied = 0, False, False, []
        type(self).latest = SimpleNamespace(
            config=self.camera_config, controls=self.controls.make_dict(), copied=self.copied
        )
        self.exposures = self.latest.exposures = []

    @contextmanager
    def captured_request(self, wait=None):
        assert wait, "it would wait for ever"
        assert not self.is_lent, "an unreleased buffer stalls the capture"
        self.count += 1
        if self.count > self.frames_until_fault:
            self.is_waiting = True
            raise TimeoutError
        self.is_lent = True
        try:
            yield SimpleNamespace(make_array=self._array, get_metadata=self._metadata)
        finally:
            self.is_lent = False

    def _metadata(self):
        """Exposure follows the short mode of Camera Module 3's tuning file, unless it is fixed."""
        light = self.light(self.count)
        short = np.interp(light, [100, 7500, 20e3, 80e3, 960e3], [100, 5e3, 10e3, 20e3, 60e3])
        self.exposures.append(self.controls.make_dict().get("ExposureTime") or short)
        return {
            "SensorTimestamp": 7_000_000_000 + 66_000_000 * self.count,
            "ExposureTime": self.exposures[-1],
            "AnalogueGain": np.clip(light / self.exposures[-1], 1, 16),
        }

    def _array(self, stream):
        assert self.is_lent
        self.copied.append(stream)
        config = self.camera_config[stream]
        width, height = config["size"]
        if config["format"] == "RGB888":
            return np.full((height, width, 3), ORANGE, np.uint8)
        padded = np.zeros((height, config["stride"], 3), np.uint8)
        padded[:, :width] = ORANGE
        return cv2.cvtColor(padded, cv2.COLOR_BGR2YUV_I420)

    def cancel_all_and_flush(self):
        self.is_waiting = False

    def close(self):
        assert not getattr(self, "is_waiting", False), "it would block"
        super().close()


@pytest.fixture(scope="module")
def _library():
    if not find_spec("picamera2"):
        pytest.skip("needs `pip install --no-deps picamera2`")
    cameras = []
    with pytest.MonkeyPatch.context() as patch:
        for name in libcamera.BOARD_ONLY:
            patch.setitem(sys.modules, name, MagicMock())
        patch.setitem(sys.modules, "libcamera", libcamera.module(cameras))
        real = import_module("picamera2")
        patch.setattr("picamera2.picamera2.DmaAllocator", real.allocators.Allocator)
        patch.setattr(real, "Picamera2", type("Picamera2", (Streaming, real.Picamera2), {}))
        yield real.Picamera2, cameras
        # A worker may set this fixture up again, which must import the whole package afresh.
        for name in [name for name in sys.modules if name.partition(".")[0] == "picamera2"]:
            del sys.modules[name]


@pytest.fixture
def board(_library):
    kind, cameras = _library

    def plug(model):
        cameras[:] = [libcamera.Camera(model)] if model else []
        return cameras[0] if model else None

    sensor = plug("imx708")
    return SimpleNamespace(plug=plug, kind=kind, sensor=sensor)


def viewer(**state):
    return SimpleNamespace(**{"uses_faces": True, "is_tracking": False} | state)


@pytest.mark.parametrize("size", [None, (640, 480), (1280, 720)])
@pytest.mark.parametrize("model", libcamera.SENSORS)
def test_the_sensor_mode_shows_the_whole_view(board, model, size):
    sensor = board.plug(model)
    frame, _ = next(open_source("picamera", Settings(camera_size=size)).frames())
    width, height = max(libcamera.SENSORS[model])
    assert sensor.crop[2] > 0.98 * width and sensor.crop[3] > 0.98 * height
    assert sensor.mode != (width, height), "the largest mode is slow, and needs large buffers"
    shape = size[0] / size[1] if size else width / height
    assert frame.shape[1] / len(frame) == pytest.approx(shape, rel=0.01)
    assert not sensor.is_taken


def test_frames_come_unpadded_at_the_sensors_times_until_it_times_out(board):
    frames = open_source("picamera").small_frames(lambda: True)
    (frame, first, detail), (_, second, _) = islice(frames, 2)
    assert (frame.shape, detail.shape) == ((240, 426, 3), (720, 1280, 3))
    assert max(np.abs(picture.astype(int) - ORANGE).max() for picture in (frame, detail)) < 4
    assert second - first == pytest.approx(0.066)
    with pytest.raises(InputError, match="stopped") as fault:
        list(frames)
    assert isinstance(fault.value.__cause__, TimeoutError)


@pytest.mark.parametrize(
    ("state", "main_rows", "copied"),
    [
        ({"uses_faces": False}, 240, {"main"}),
        ({}, 720, {"lores"}),
        ({"is_tracking": True}, 720, {"lores", "main"}),
    ],
)
def test_the_camera_hands_over_no_more_than_is_needed(board, state, main_rows, copied):
    with pytest.raises(InputError, match="stopped"):
        list(Feed(open_source("picamera"), Settings(), viewer=viewer(**state)))
    assert board.kind.latest.config["main"]["size"][1] == main_rows
    assert set(board.kind.latest.copied) == copied


def test_the_shutter_stays_short_at_dusk_and_is_freed_at_dawn(board, monkeypatch):
    night = np.geomspace(2000, 900_000, 60)
    levels = [*night, *night[::-1]]
    monkeypatch.setattr(Streaming, "frames_until_fault", len(levels))
    monkeypatch.setattr(Streaming, "light", staticmethod(lambda count: levels[count - 1]))
    list(islice(open_source("picamera").small_frames(None), len(levels)))
    exposures = board.kind.latest.exposures
    assert max(exposures) < 22_000 and exposures[-1] < 2000


def test_a_lens_with_a_motor_is_focused_on_the_path(board):
    next(open_source("picamera").frames())
    controls = board.kind.latest.controls
    assert controls["AfMode"] == 0 and 2 <= 1 / controls["LensPosition"] <= 4


@pytest.mark.parametrize("is_busy", [False, True])
def test_retrying_a_missing_or_busy_camera_leaks_no_descriptor(board, is_busy):
    board.sensor.is_taken = True
    if not is_busy:
        board.plug(None)
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    for _ in range(20):
        with pytest.raises(InputError, match="missing, busy"):
            next(open_source("picamera").frames())
    assert len(os.listdir("/proc/self/fd")) < before + 10


def test_a_camera_that_times_out_is_opened_again(board, monkeypatch):
    monkeypatch.setattr(reader, "_REOPEN_S", 0.01)
    feed = Feed(open_source("picamera"), Settings(), loop=True)
    assert sum(taken is not None for taken in islice(feed, 12)) > Streaming.frames_until_fault


def test_a_missing_library_is_named(edgegait, monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    assert edgegait("identify", "picamera").refused("python3-picamera2")
