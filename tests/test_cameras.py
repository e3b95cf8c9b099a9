import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice
from zipfile import ZipFile

import av
import cv2
import numpy as np
import pytest

from edgegait import InputError, Pipeline
from edgegait.capture import reader
from edgegait.capture.feed import Feed
from edgegait.capture.sources import open_source
from edgegait.config import Settings
from edgegait.fleet.operator import releasing
from edgegait.storage.slots import RELEASED
from edgegait.synthetic import light
from edgegait.synthetic.doorway import DOORWAY, approach
from tests.conftest import FPS, free_port, needs, service
from tests.streams import Rtsp, camera_serving, converted

ORANGE = (30, 130, 230)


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


def test_gstreamer_shrinks_the_frames_when_no_face_is_searched_for():
    needs("gst-launch-1.0")
    frames = open_source("gst:videotestsrc", Settings(rotation=90)).small_frames(None)
    assert next(frames)[0].shape == (136, 240, 3)
    frames.close()


class Scripted:
    name, live, fps, length = "camera", True, 15, None

    def __init__(self, frames):
        self.frames = frames


def test_a_camera_that_hangs_or_changes_size_is_reported(monkeypatch):
    def frames():
        for side in 64, 96:
            yield np.zeros((side, side, 3), np.uint8), side
        time.sleep(4)

    monkeypatch.setattr(reader, "_SILENT_S", 0.5)
    monkeypatch.setattr(reader, "_STUCK_S", 1.5)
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


@pytest.fixture
def rtsp(tmp_path):
    with ExitStack() as stack:
        yield lambda clips, **options: stack.enter_context(Rtsp(tmp_path, clips, **options))


def failure_of(url, settings=None, folder=None):
    with pytest.raises(InputError) as fault:
        next(open_source(url, settings, folder=folder).frames())
    return str(fault.value)


def test_a_wrong_password_a_wrong_path_and_a_dead_host_are_told_apart(rtsp, clip, capfd):
    host = f"127.0.0.1:{rtsp(clip(1, 2), login=('me', 'Secret#1')).port}"
    assert next(open_source(f"rtsp://me:Secret%231@{host}/door").frames())[0].shape == (240, 320, 3)
    faults = {
        "password": failure_of(f"rtsp://me:Secret@{host}/door"),
        "path": failure_of(f"rtsp://me:Secret%231@{host}/Secret"),
        "port": failure_of(f"rtsp://me:Secret@127.0.0.1:{free_port()}/door"),
    }
    assert all(cause in fault for cause, fault in faults.items()), faults
    assert "Secret" not in str([faults, capfd.readouterr()])


def test_a_secure_camera_must_show_the_pinned_certificate(rtsp, clip, tmp_path):
    for name in "camera", "other":
        make = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=IPC -keyout {name}.key -out {name}.pem"
        subprocess.run([needs("openssl"), *make.split()], cwd=tmp_path, check=True)
    url = rtsp(clip(1, 2), certificate=tmp_path / "camera.pem").secure_url
    pinned = open_source(url, Settings(camera_certificate="camera.pem"), folder=tmp_path)
    assert next(pinned.frames())[0].shape == (240, 320, 3)
    assert "camera_certificate" in failure_of(url)
    assert "not trusted" in failure_of(url, Settings(camera_certificate="other.pem"), tmp_path)
    assert "PEM" in failure_of(url, Settings(camera_certificate="camera.key"), tmp_path)


def test_a_stream_that_ends_loses_neither_the_visit_nor_the_walk(edgegait, home, clip, tmp_path):
    """The server sends a clip once, and hangs up while the walker is in view."""
    walk = converted(clip(1, 2), tmp_path / "walk.ts", "-t 3.3 -c:v libx264")
    with camera_serving(walk.read_bytes()) as url:
        seen = edgegait("identify", url, "--json")
        assert [visit["person"] for visit in seen.lines] == ["one"]
        assert seen.refused("the stream has stopped")
        assert "1 walk" in edgegait("enrol", "one", url, "--consent=identity").out


def test_a_usb_camera_is_asked_for_mjpeg_and_then_for_anything(monkeypatch, clip, tmp_path):
    asked, really_open = [], av.open
    raw = converted(clip(1, 2), tmp_path / "raw.nut", "-t 1 -c:v rawvideo -pix_fmt yuyv422")

    def driver(device, format, container_options):
        asked.append((device, format, container_options))
        return really_open(str(raw) + container_options.get("input_format", ""))

    monkeypatch.setattr(av, "open", driver)
    frames = open_source("2", Settings(camera_size=(320, 240))).frames()
    assert [frame.shape for frame, _ in islice(frames, FPS)] == [(240, 320, 3)] * FPS
    size = {"video_size": "320x240"}
    assert asked == [
        ("/dev/video2", "v4l2", size | wish) for wish in ({"input_format": "mjpeg"}, {})
    ]


@pytest.mark.parametrize(
    ("source", "library", "is_fit"),
    [
        ("rtsp://127.0.0.1:1/door", "raise ModuleNotFoundError", False),
        ("97", "__version__ = '10.0.0'", False),
        ("picamera", "raise ModuleNotFoundError", True),
    ],
)
def test_a_door_without_pyav_refuses_a_release_only_if_its_source_needs_it(
    folder, tmp_path, source, library, is_fit
):
    (folder / "config.toml").write_text(f'source = "{source}"')
    (slot := tmp_path / "slot").mkdir()
    (slot / RELEASED).write_text("{}")
    (slot / "av.py").write_text(library)

    def run(*words):
        paths = {"PYTHONPATH": os.pathsep.join([str(slot), *sys.path])}
        command = [sys.executable, "-m", *words]
        return subprocess.run(command, env=os.environ | paths, capture_output=True, text=True)

    done = run("edgegait.updates.selftest", folder, slot, tmp_path)
    assert (done.returncode == 0) == is_fit
    for refused in () if is_fit else (done, run("edgegait", "run", "--source", source)):
        assert refused.returncode == 1 and "library av" in refused.stderr.splitlines()[-1]


def test_a_release_says_which_library_it_lacks(tmp_path):
    def wheel(name, *requirements):
        with ZipFile(path := tmp_path / f"{name}.whl", "w") as archive:
            lines = [f"Name: {name}", *(f"Requires-Dist: {line}" for line in requirements)]
            archive.writestr(f"{name}-1.dist-info/METADATA", "\n".join(lines))
        return path

    ours = wheel("edgegait", "av>=17", "PyNaCl>=1.5", "flask>=3; extra == 'setup'")
    assert releasing.missing_libraries([ours]) == ["av"]
    assert releasing.missing_libraries([ours, wheel("av")]) == []
