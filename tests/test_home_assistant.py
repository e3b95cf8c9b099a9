import json
from dataclasses import replace

import numpy as np
import pytest

from edgegait import Visit
from edgegait.config import Settings
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.home_assistant import HomeAssistant
from edgegait.mqtt.link import Link
from edgegait.roster.store import Roster
from edgegait.service import health
from edgegait.storage.state import StateStore
from edgegait.synthetic.camera import Camera
from edgegait.synthetic.doorway import DOORWAY, STRANGER, approach
from tests.conftest import FPS, eventually

CONFIG = "homeassistant/device/edgegait-door/config"


@pytest.fixture
def run(edgegait, home, mosquitto):
    """Play videos at the door, and give what was published live on one of its topics."""
    mosquitto.start()

    def play(video, topic):
        messages, live = mosquitto.subscribe("edgegait/door/#"), []
        edgegait("run", "--source", video, "--broker", mosquitto.url, "--device", "door")
        while (message := messages.get(timeout=20)).retain or message.payload != b"offline":
            if message.topic == f"edgegait/door/{topic}" and not message.retain:
                live.append(message.payload)
        return live

    return play


def visits(tmp_path, *walks):
    spaced = [replace(walk, start_s=0.6 + 6 * turn) for turn, walk in enumerate(walks)]
    return DOORWAY.save(spaced, tmp_path / "visits.mp4", FPS)


def test_each_visit_fires_one_event_and_a_restart_none(run, tmp_path, empty_scene):
    events = run(visits(tmp_path, approach(1, 2), approach(1, 3)), "event")
    assert [(e["event_type"], e["person"]) for e in map(json.loads, events)] == [
        ("known", "one")
    ] * 2
    assert run(empty_scene, "event") == []
    assert json.loads(run(empty_scene, "state")[-1])["last_person"] == "one"


def test_the_alarm_is_for_approaches_and_cools_down(run, tmp_path):
    walk = approach(STRANGER, 2)
    assert b"ON" not in run(
        visits(tmp_path, replace(walk, start=walk.end, end=walk.start)), "alarm"
    )
    assert run(visits(tmp_path, walk, walk), "alarm").count(b"ON") == 1


def test_forget_clears_every_retained_topic(run, edgegait, clip, mosquitto, empty_scene):
    run(clip(2, 2), "state")
    before = json.loads(mosquitto.retained(CONFIG)[CONFIG])["cmps"]
    (uid,) = (key for key, entity in before.items() if entity["name"] == "Zoë / #2+ last seen")
    edgegait("forget", "Zoë / #2+")
    run(empty_scene, "state")
    assert json.loads(mosquitto.retained(CONFIG)[CONFIG])["cmps"][uid] == {"p": "sensor"}
    assert not any(b"#2+" in payload for payload in mosquitto.retained("#").values())


@pytest.mark.parametrize("change", ["home_assistant = false", 'device = "renamed"'])
def test_topics_that_are_no_longer_used_keep_no_name(
    edgegait, home, mosquitto, empty_scene, change
):
    words = "run", "--source", empty_scene, "--broker", mosquitto.start().url
    edgegait(*words)
    if "home_assistant" in change:  # as the first release left it, with no record of its topics
        StateStore(home).set("retained", [])
    (home / "config.toml").write_text(change)
    edgegait("forget", "Zoë / #2+")
    assert edgegait(*words).code == 0
    retained = mosquitto.retained("#")
    assert not any(b"#2+" in payload for payload in retained.values())
    assert len(retained) == (3 if "home_assistant" in change else 6)


def test_a_stranger_who_lingers_sounds_the_alarm_and_switches_wait_for_a_tick(folder, mosquitto):
    settings, store = Settings(device="door", broker=mosquitto.start().url), StateStore(folder)
    link, heard = Link(Broker(settings, folder)), mosquitto.subscribe("edgegait/door/alarm")
    home = HomeAssistant(link, settings, Roster(folder), store)
    link.start()
    assert heard.get(timeout=20).payload == b"OFF"
    stranger = Visit(
        id="1",
        device="door",
        phase="decided",
        status="stranger",
        direction="approaching",
        start_s=0,
        end_s=1,
    )
    home.note(stranger)
    assert heard.get(timeout=20).payload == b"ON"
    mosquitto.publish("edgegait/door/set/muted", "ON")
    eventually(lambda: home._switches["muted"])
    assert not store.get("muted")
    home.tick(occupied=False)
    assert store.get("muted")
    link.close(1)


@pytest.mark.parametrize("allowed", [False, True])
def test_mute_always_works_and_pause_only_if_allowed(rig, home, clip, allowed):
    (home / "config.toml").write_text(
        f'broker = "{rig.mosquitto.url}"\ndevice = "door"\nallow_pause = {str(allowed).lower()}'
    )
    rig.run(home, clip(STRANGER, 2))
    rig.until("door/state", bool)
    alarms, events = (
        rig.mosquitto.subscribe(f"edgegait/door/{topic}") for topic in ("alarm", "event")
    )
    for switch in "paused", "muted":
        rig.mosquitto.publish(f"edgegait/door/set/{switch}", "ON")
    assert rig.until("door/state", lambda state: state["muted"])["paused"] == allowed
    if allowed:
        with pytest.raises(AssertionError, match="timed out"):
            eventually(events.qsize, 5)
    else:
        assert json.loads(events.get(timeout=20).payload)["event_type"] == "stranger"
    assert b"ON" not in [message.payload for message in list(alarms.queue)]


def test_discovery_is_sent_again_when_home_assistant_starts(rig, home, empty_scene):
    (home / "config.toml").write_text(f'broker = "{rig.mosquitto.url}"\ndevice = "door"')
    configs = rig.mosquitto.subscribe(CONFIG)
    rig.run(home, empty_scene)
    first = configs.get(timeout=20).payload
    rig.mosquitto.publish("homeassistant/status", "online")
    assert configs.get(timeout=20).payload == first


@pytest.mark.parametrize(
    ("later", "problem"),
    [
        (lambda frame: frame // 2, None),
        (lambda frame: np.full_like(frame, 20), "camera covered or dark"),
        (
            lambda _: replace(DOORWAY, camera=Camera(tilt_deg=5), seed=3).frame([], 0),
            "camera moved",
        ),
    ],
)
def test_a_camera_that_is_covered_or_moved_is_a_problem(monkeypatch, later, problem):
    monkeypatch.setattr(health, "_GLANCE_S", 0)
    watch = health.Health()
    for second in range(20):
        frame = DOORWAY.frame([approach(1, 0)], second)
        watch.see(frame if second < 10 else later(frame))
    assert watch.problem == problem


def test_many_undetermined_visits_are_a_problem_with_their_reasons():
    watch = health.Health()
    for count in range(1, 14):
        assert watch.problem is None
        watch.note(
            Visit(
                id="",
                device="",
                phase="ended",
                status="undetermined",
                reason="too dark",
                start_s=0,
                end_s=count,
            )
        )
    assert (watch.problem, watch.undetermined) == ("most visits are undetermined", {"too dark": 13})
