"""What a real Home Assistant makes of a door. HOME_ASSISTANT_PYTHON must run the probe."""

import json
import os
import subprocess
import threading

import pytest

from edgegait.mqtt.discovery import entities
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
