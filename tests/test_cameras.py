import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edgegait import InputError, Pipeline
from edgegait.capture import feed
from edgegait.capture.feed import Feed
from edgegait.capture.sources import open_source
from edgegait.config import Settings
from edgegait.synthetic import light
from edgegait.synthetic.doorway import DOORWAY, approach
from tests.conftest import FPS, eventually, free_port, listens, needs, service

ORANGE = (30, 130, 230)


class StrictPicamera2:
    """What picamera2's source says of it: padded rows, sizes changed, few buffers, time-outs."""

    open_now = 0
    frames_until_fault = 5

    def __init__(self, number):
        if number != 0 or StrictPicamera2.open_now:
            raise RuntimeError("Failed to acquire camera: Device or resource busy")
        StrictPicamera2.open_now += 1
        self.lent, self.count, self.started, self.waiting = 0, 0, False, False

    def create_video_configuration(self, main, lores, controls, buffer_count):
        assert lores["format"] == "YUV420", "a Pi 4 has no other small stream"
        assert main["format"] == "RGB888" and lores["size"] <= main["size"]
        assert max(controls["FrameDurationLimits"]) <= 100_000
        return {"main": main, "lores": lores, "buffers": buffer_count}

    def configure(self, config):
        width, height = config["lores"]["size"]
        self.config = config | {"lores": {"size": (width - 2, height)}}

    def camera_configuration(self):
        return self.config

    def start(self):
        self.started = True

    @contextmanager
    def captured_request(self, wait=None):
        assert self.started and wait, "it would wait for ever"
        assert self.lent == 0, "an unreleased buffer stalls the capture"
        self.count += 1
        if self.count > self.frames_until_fault:
            self.waiting = True
            raise TimeoutError
        self.lent += 1
        try:
            yield SimpleNamespace(
                make_array=self._array,
                get_metadata=lambda: {"SensorTimestamp": 7_000_000_000 + 66_000_000 * self.count},
            )
        finally:
            self.lent -= 1

    def _array(self, stream):
        assert self.lent
        width, height = self.config[stream]["size"]
        padded = np.zeros((height, -(-width // 128) * 128, 3), np.uint8)
        padded[:, :width] = ORANGE
        return (
            padded[:, :width] if stream == "main" else cv2.cvtColor(padded, cv2.COLOR_BGR2YUV_I420)
        )

    def cancel_all_and_flush(self):
        self.waiting = False

    def close(self):
        assert not self.waiting and not self.lent
        StrictPicamera2.open_now -= 1


@pytest.fixture
def picamera2(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=StrictPicamera2))
    yield
    eventually(lambda: StrictPicamera2.open_now == 0)


@pytest.mark.parametrize(("full_size", "shape"), [(False, (240, 318, 3)), (True, (960, 1280, 3))])
def test_a_pi_camera_gives_unpadded_frames_at_the_sensors_times(picamera2, full_size, shape):
    frames = open_source("picamera").frames(full_size=full_size)
    (frame, first), (_, second) = islice(frames, 2)
    assert frame.shape == shape and np.abs(frame.astype(int) - ORANGE).max() < 4
    assert second - first == pytest.approx(0.066)
    with pytest.raises(InputError, match="stopped") as fault:
        list(frames)
    assert isinstance(fault.value.__cause__, TimeoutError)


def test_a_pi_camera_that_times_out_is_opened_again(picamera2, monkeypatch):
    monkeypatch.setattr(feed, "_REOPEN_S", 0.01)
    frames = filter(None, Feed(open_source("picamera"), Settings(), loop=True))
    assert len(list(islice(frames, 17))) == 17


def test_a_missing_pi_camera_or_library_is_named(edgegait):
    assert edgegait("identify", "picamera").refused("python3-picamera2")


def test_gstreamer_gives_bgr_frames_of_any_width_until_it_stops():
    needs("gst-launch-1.0")
    source = open_source(
        "gst:videotestsrc num-buffers=6 pattern=solid-color foreground-color=0xffe6821e",
        Settings(camera_size=(322, 242)),
    )
    frames = source.frames()
    for frame, _ in islice(frames, 6):
        assert frame.shape == (242, 322, 3) and np.abs(frame.astype(int) - ORANGE).max() < 4
    with pytest.raises(InputError, match="has stopped"):
        next(frames)
    with pytest.raises(InputError, match="csi:0: the pipeline cannot start"):
        next(open_source("csi").frames())


class Scripted:
    name, live, fps, length = "camera", True, 15, None

    def __init__(self, frames):
        self.frames = lambda **_: frames()


def test_a_camera_that_hangs_or_changes_size_is_reported(monkeypatch):
    def frames():
        for side in 64, 96:
            yield np.zeros((side, side, 3), np.uint8), side
        time.sleep(4)

    monkeypatch.setattr(feed, "_SILENT_S", 0.5)
    monkeypatch.setattr(feed, "_STUCK_S", 1.5)
    states = [
        (fed.problem, fed.is_stuck) for fed in [Feed(Scripted(frames), Settings())] for _ in fed
    ]
    assert ("camera: the picture's size changed to 96x96", False) in states
    assert states.index(("camera: the camera gives no frames", False)) < states.index(
        ("camera: the camera gives no frames", True)
    )


def test_a_turned_and_mirrored_camera_gives_the_same_visit(edgegait, home, tmp_path):
    (pictures := tmp_path / "frames").mkdir()
    for index, (frame, _) in enumerate(DOORWAY.film([approach(1, 2)], FPS)):
        cv2.imwrite(
            str(pictures / f"{index}.png"),
            cv2.rotate(frame[:, ::-1], cv2.ROTATE_90_COUNTERCLOCKWISE),
        )
    (home / "config.toml").write_text(f"rotation = 90\nmirror = true\nfolder_fps = {FPS}")
    assert [v["person"] for v in edgegait("identify", pictures, "--json").lines] == ["one"]


def test_switching_to_infrared_and_back_makes_no_visit(folder):
    night, pipeline = replace(DOORWAY, light=light.infrared), Pipeline.open(folder)
    visits = []
    for index in range(14 * FPS):
        scene = night if 3 <= index / FPS < 9 else DOORWAY
        visits += pipeline.process(scene.frame([], index / FPS), index / FPS)
    assert visits + pipeline.finish() == []


@pytest.mark.parametrize(
    ("marks", "directions"),
    [
        ("ignore = [[[0, 0], [1, 0], [1, 1], [0, 1]]]", []),
        ("zone = [[0, 0], [0.2, 0], [0.2, 1], [0, 1]]", []),
        ("zone = [[0.2, 0], [0.8, 0], [0.8, 1], [0.2, 1]]", ["approaching"]),
        ("door = [0.5, 0.4]", ["leaving"]),
    ],
)
def test_zones_and_the_door(edgegait, folder, clip, marks, directions):
    (folder / "config.toml").write_text(marks)
    assert [v["direction"] for v in edgegait("identify", clip(1, 2), "--json").lines] == directions


class Rtsp:
    """A real server, which plays a clip for ever."""

    def __init__(self, folder, clip):
        self.port, self._config = free_port(), folder / "mediamtx.yml"
        self.url, self._clip, self.processes = f"rtsp://127.0.0.1:{self.port}/door", clip, []
        others = "".join(f"{server}: false\n" for server in ("rtmp", "hls", "webrtc", "srt"))
        self._config.write_text(
            f"rtspAddress: 127.0.0.1:{self.port}\nrtspTransports: [tcp]\n{others}paths:\n  door:\n"
        )

    def start(self):
        quiet = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
        }
        self.processes = [
            subprocess.Popen([needs("mediamtx"), self._config], cwd=self._config.parent, **quiet)
        ]
        eventually(lambda: listens(self.port))
        play = f"-c copy -f rtsp -rtsp_transport tcp {self.url}".split()
        self.processes.append(
            subprocess.Popen(
                [needs("ffmpeg"), "-re", "-stream_loop", "-1", "-i", self._clip, *play], **quiet
            )
        )

    def kill(self):
        for process in self.processes:
            process.kill()
            process.wait()


def test_the_service_recovers_from_a_frozen_and_a_killed_rtsp_server(
    home, clip, mosquitto, tmp_path
):
    def until(topic, condition):
        while not condition(json.loads(topic.get(timeout=40).payload)):
            pass

    def sees_the_walker():
        until(stats, lambda message: not message["problem"])
        with visits.mutex:
            visits.queue.clear()
        until(visits, lambda visit: visit["person"] == "one")

    server, broker = Rtsp(tmp_path, clip(1, 2)), mosquitto.start()
    stats, visits = (broker.subscribe(f"edgegait/d/{topic}") for topic in ("stats", "visit"))
    try:
        server.start()
        with service("--source", server.url, "--broker", broker.url, "--device", "d"):
            sees_the_walker()
            for fault, cure in (
                (
                    lambda: server.processes[0].send_signal(signal.SIGSTOP),
                    lambda: server.processes[0].send_signal(signal.SIGCONT),
                ),
                (server.kill, server.start),
            ):
                fault()
                began = time.monotonic()
                until(stats, lambda message: message["problem"])
                assert time.monotonic() - began < 10
                cure()
                sees_the_walker()
    finally:
        server.kill()
