"""What a real Home Assistant makes of a door. HOME_ASSISTANT_PYTHON must run the probe."""

import json
import os
import subprocess
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from edgegait import GaitModel, People
from edgegait.config import Settings
from edgegait.mqtt.discovery import entities
from edgegait.people.enrolment import read_clip
from edgegait.synthetic.doorway import DOORWAY, STRANGER, approach
from tests.conftest import FPS, HOUSEHOLD, eventually


def test_every_entity_shows_and_each_visit_fires_once(data, rig, home, edgegait, tmp_path):
    if not (python := os.environ.get("HOME_ASSISTANT_PYTHON")):
        pytest.skip("needs HOME_ASSISTANT_PYTHON")
    (home / "config.toml").write_text(
        f'broker = "{rig.mosquitto.url}"\ndevice = "door"\nallow_pause = true'
    )
    walks = [
        approach(person, 2 + turn, start_s=2 + 6 * turn)
        for turn, person in enumerate([1, 1, STRANGER])
    ]
    video, changes = DOORWAY.save(walks, tmp_path / "door.mp4", FPS), []
    command = [python, data.parent / "tools/home_assistant_probe.py", str(rig.mosquitto.port), "50"]
    status = rig.mosquitto.subscribe("homeassistant/status")
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as probe:
        threading.Thread(
            target=lambda: changes.extend(map(json.loads, probe.stdout)), daemon=True
        ).start()
        status.get(timeout=40)

        def states(entity):
            return [change["state"] for change in changes if change["entity"] == entity]

        def fired():
            events = [
                c
                for c in changes
                if c["entity"] == "event.door_visit" and c["attributes"].get("visit")
            ]
            return {
                c["state"]: (c["attributes"]["event_type"], c["attributes"]["person"])
                for c in events
            }

        door = rig.run(home, video)
        eventually(lambda: len(fired()) == 3, 30)
        door.terminate(), door.wait()
        edgegait("forget", "one")
        rig.run(home, DOORWAY.save([], tmp_path / "empty.mp4", FPS))
        warnings = probe.stderr.read()
    shown = {change["entity"] for change in changes}
    print("", *sorted(shown), warnings, sep="\n")
    assert not warnings
    assert len(shown) == len(entities("door", dict.fromkeys(HOUSEHOLD, ""), allow_pause=True))
    assert list(fired().values()) == [("known", "one"), ("known", "one"), ("stranger", None)]
    assert "on" in states("binary_sensor.door_stranger")
    assert "on" in states("binary_sensor.door_occupancy")
    assert "one" in states("sensor.door_last_person")
    assert states("sensor.door_one_last_seen")[-1] is None


def test_the_blueprints_run_and_people_get_sensors(data, rig, home, tmp_path):
    if not (python := os.environ.get("HOME_ASSISTANT_PYTHON")):
        pytest.skip("needs HOME_ASSISTANT_PYTHON")
    (home / "config.toml").write_text(
        f'broker = "{rig.mosquitto.url}"\ndevice = "door"\ncamera_side = "outside"\n'
        "review_hours = 1\nallow_teaching = true"
    )
    people = People.open(home)
    people.set_groups("one", ["residents"])
    people.set_consent("one", ["identity", "health"])
    back = approach(1, 3, start_s=8)
    away = replace(back, start=back.end, end=back.start)
    people.roster.enrol("one", [], [take.walk for take in _takes(replace(away, start_s=0.6))])
    walks = [approach(1, 2, start_s=2), replace(away, phase=0.3), approach(STRANGER, 2, start_s=14)]
    video, lines = DOORWAY.save(walks, tmp_path / "door.mp4", FPS), []
    host, probe = Path(__file__).with_name("blueprint_host.py"), "tools/home_assistant_probe.py"
    command = [python, host, data.parent / probe, str(rig.mosquitto.port), "40"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as hass:
        threading.Thread(target=lambda: lines.extend(map(json.loads, hass.stdout))).start()
        eventually(lambda: {"ready": True} in lines or hass.poll() is not None, 60)
        rig.run(home, video)
        warnings = hass.stderr.read()
    notices = [line["notice"] for line in lines if "notice" in line]
    states = {line["entity"]: line for line in lines if "entity" in line}
    print("", *notices, *(s for name, s in states.items() if "people" in name), warnings, sep="\n")
    assert not warnings
    assert {"one is at the door", "one has left", "Someone unrecognised is at the door"} < {
        *notices
    }
    assert people["one"].wardrobe and any(visit.taught for visit in people.history("one"))
    presence = [line for line in lines if line.get("entity") == "sensor.people_one_presence"]
    assert {"home", "away"} <= {line["state"] for line in presence}
    assert presence[-1]["attributes"]["last_left"]
    assert states["sensor.people_one_cadence"]["attributes"]["state_class"] == "measurement"


def _takes(walk):
    return read_clip("", DOORWAY.film([walk], FPS), Settings(), GaitModel.load()).takes
