"""Prints the service's start-up time, memory and latency. It asserts only that it ran."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from edgegait.capture.writer import VideoWriter
from edgegait.config import Settings
from edgegait.mqtt.connection import Connection
from edgegait.service.door import Door
from edgegait.service.loop import Service
from edgegait.synthetic.doorway import DOORWAY, approach
from tests.conftest import FPS, eventually, service
from tests.test_faces import film


def test_help():
    spent = []
    for _ in range(10):
        began = time.monotonic()
        subprocess.run([shutil.which("edgegait"), "--help"], check=True, stdout=subprocess.DEVNULL)
        spent.append(time.monotonic() - began)
    print(f"\n--help: {np.median(spent):.3f} s")


@pytest.mark.parametrize("with_faces", [False, True])
def test_start_and_memory(
    edgegait, home, faces, photo, mosquitto, tmp_path, monkeypatch, with_faces
):
    edgegait("enrol", "one", photo(1), "--consent=identity")
    if not with_faces:
        shutil.rmtree(faces)
    with VideoWriter(tmp_path / "door.mp4", FPS) as video:
        for _, _, detail in film(approach(1, 2), photo(1, 2)):
            video.write(cv2.resize(detail, (640, 480)))
    monkeypatch.setenv("EDGEGAIT_HEARTBEAT", str(alive := tmp_path / "alive"))
    mosquitto.start()
    visits, stats = (mosquitto.subscribe(f"edgegait/d/{topic}") for topic in ("visit", "stats"))
    began = time.monotonic()
    with service(
        "--source", tmp_path / "door.mp4", "--loop", "--broker", mosquitto.url, "--device", "d"
    ) as door:
        eventually(alive.exists)
        first_s = time.monotonic() - began
        ended = [json.loads(visits.get(timeout=30).payload) for _ in range(6)][-1]
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{door.pid}/status").read_text())[1]
    dropped = json.loads(stats.queue[-1].payload)["frames_dropped"]
    assert ended["evidence"] == ["gait", "face"][: 1 + with_faces]
    print(
        f"\nfaces {with_faces}: first frame at {first_s:.2f} s, peak {int(peak) >> 10} MB,"
        f" {dropped} frames dropped"
    )


class Hurried:
    """A camera that shows the same walk again and again, ten times as fast as life."""

    name, live, fps, length = "hurried", True, FPS, None

    def __init__(self):
        self._film = list(DOORWAY.film([approach(1, 2)], FPS))

    def frames(self):
        for frame in self._film:
            time.sleep(0.1 / FPS)
            yield frame


def test_latency(home, mosquitto, monkeypatch):
    began, spent = {}, {"decided": [], "ended": []}
    publish, process = Connection.publish, Door._process

    def timed_process(door, *frame):
        began["frame"] = time.monotonic()
        process(door, *frame)

    def timed_publish(connection, message):
        publish(connection, message)
        if message.topic.endswith("/visit"):
            visit = json.loads(message.payload)
            spent[visit["phase"]].append(1000 * (time.monotonic() - began[visit["phase"]]))
            if len(spent["ended"]) == 150:
                door.stop()

    def noted(service, visits, deliver=Door._deliver):
        began.update({visit.phase: began["frame"] for visit in visits})
        deliver(service, visits)

    monkeypatch.setattr(Door, "_process", timed_process)
    monkeypatch.setattr(Door, "_deliver", noted)
    monkeypatch.setattr(Connection, "publish", timed_publish)
    door = Service(
        home, Settings(broker=mosquitto.start().url), lambda _: Hurried(), print, loop=True
    )
    door.run()
    for phase, times in spent.items():
        assert len(times) >= 150
        print(
            f"\n{phase}: median {np.median(times):.1f} ms, 99th percentile"
            f" {np.quantile(times, 0.99):.1f} ms"
        )
