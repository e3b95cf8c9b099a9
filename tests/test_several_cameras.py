"""Several cameras in one service."""

import json
import subprocess
import sys

import pytest

from edgegait.config import Settings, save_settings
from edgegait.fleet.protocol import Report
from edgegait.mqtt.outbox import Outbox
from tests.conftest import eventually, free_port, service
from tests.test_damage import VISIT


def configure(folder, top="", **sources):
    tables = "".join(f'\n[cameras.{name}]\nsource = "{path}"' for name, path in sources.items())
    (folder / "config.toml").write_text(top + tables)


def test_each_camera_is_a_device_of_its_own(edgegait, home, clip, mosquitto):
    top = f'broker = "{mosquitto.start().url}"\ndevice = "door"\nsource = "{clip(1, 2)}"'
    configure(home, top, back=clip(2, 2))
    Outbox(home).add(VISIT)
    heard = {name: mosquitto.subscribe(f"edgegait/{name}/visit") for name in ("door", "back")}
    assert edgegait("run").code == 0
    retained = mosquitto.retained("#")
    for name, people in ("door", ["one", "one"]), ("back", ["Zoë / #2+"]):
        visits = [json.loads(message.payload) for message in list(heard[name].queue)]
        ended = [
            (visit["device"], visit["person"]) for visit in visits if visit["phase"] == "ended"
        ]
        assert ended == [(name, person) for person in people]
        assert json.loads(retained[f"edgegait/{name}/state"])["last_person"] == people[0]
        assert retained[f"edgegait/{name}/availability"] == b"offline"
        assert f"homeassistant/device/edgegait-{name}/config" in retained
    assert {v["device"] for v in edgegait("run", "--broker=", "--device=back").lines} == {"back"}


def test_cameras_that_fail_leave_the_others_working(rig, home, clip):
    dead = f"rtsp://127.0.0.1:{free_port()}/none"
    configure(home, f'broker = "{rig.mosquitto.url}"', dead=dead, typo="none.mp4", good=clip(1, 2))
    with service("--loop") as running:
        assert "none.mp4" in rig.until("typo/stats", lambda stats: stats["problem"])["problem"]
        assert "127.0.0.1" in rig.until("dead/stats", lambda stats: stats["problem"])["problem"]
        assert rig.until("good/visit", lambda visit: visit["person"])["person"] == "one"
        assert running.poll() is None


def test_a_camera_inherits_all_but_the_view_and_its_marks_are_saved_in_its_table(folder):
    configure(folder, 'source = "a"\nrotation = 90\nmax_fps = 20\nbroker = "hub"', back="b")
    back = save_settings(folder, {"door": [0.5, 1.0]}, "back")
    assert (back.source, back.rotation, back.max_fps, back.broker) == ("b", 0, 20, "hub")
    assert (back.door, Settings.load(folder).door) == ((0.5, 1), None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[cameras."a/b"]\nsource = "x"', "letters"),
        ("[cameras.a]\nmodel = 'x'", "[cameras.a]: `model`"),
        ("[cameras.a]\nrotation = 45", "rotation"),
        ("device = 'a'\nsource = 'x'\n[cameras.a]\nsource = 'y'", "both called a"),
        ("[[cameras]]\nsource = 'x'", "cameras"),
    ],
)
def test_a_mistake_in_a_cameras_table_gets_one_line(edgegait, folder, text, cause):
    (folder / "config.toml").write_text(text)
    assert edgegait("run").refused(cause)


def test_a_fleets_board_speaks_for_its_cameras(rig, edgegait, empty_scene):
    cameras = {name: {"source": str(empty_scene)} for name in ("front", "back")}
    bundle = rig.fleet.add_door("board", {"broker": rig.mosquitto.url, "cameras": cameras})
    save_settings(board := rig.board("board", bundle), {"door": [0.5, 1.0]}, "back")
    assert "topic readwrite edgegait/back/#" in (rig.folder / "mosquitto/edgegait.acl").read_text()
    assert edgegait("fleet", "add-door", rig.folder, "back").refused("taken")
    rig.serve()
    words = [sys.executable, "-m", "edgegait", "run", "--loop", "--data-dir", board]
    rig.callback(rig.enter_context(subprocess.Popen(words)).terminate)
    eventually(lambda: rig.fleet.reports().get("board", Report()).cameras)
    status = edgegait(
        "fleet", "command", rig.folder, "board", "status", "--broker", rig.mosquitto.url
    )
    assert list(status.lines[0]) == ["front", "back"]
    new = rig.board("new", rig.fleet.replace("board"))
    assert Settings.load(new).camera("back").door == (0.5, 1)
