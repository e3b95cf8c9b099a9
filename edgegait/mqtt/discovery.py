"""The door's entities, in the form that Home Assistant's MQTT discovery reads."""

from __future__ import annotations

import json
import time
from typing import get_args

from edgegait import __version__
from edgegait.events import Status
from edgegait.mqtt.topics import Topics
from edgegait.storage.state import StateStore

ALARM_S = 30
_REMOVAL_S = 30 * 86400  # how long Home Assistant, which may be off, is told of a removed entity
Entity = dict[str, object]


def entities(
    device: str, people: dict[str, str], *, allow_pause: bool, asks: bool = False
) -> dict[str, Entity]:
    """`people` maps uids to names. A name is only a label, never part of a topic or template."""
    topics = Topics(device)

    def entity(platform: str, name: str, topic: str, value: str = "", **more: object) -> Entity:
        template = {"value_template": f"{{{{ {value} }}}}"} if value else {}
        return {"p": platform, "name": name, "state_topic": topics(topic), **template, **more}

    def flag(platform: str, name: str, topic: str, key: str, **more: object) -> Entity:
        return entity(platform, name, topic, f"'ON' if value_json.{key} else 'OFF'", **more)

    def switch(name: str, key: str) -> Entity:
        return flag("switch", name, "state", key, command_topic=topics("set", key))

    def gauge(name: str, key: str, unit: str, **more: object) -> Entity:
        kind = {"entity_category": "diagnostic", "state_class": "measurement"}
        return entity(
            "sensor", name, "stats", f"value_json.{key}", unit_of_measurement=unit, **kind, **more
        )

    details = (
        "{{ {'problem': value_json.problem, 'undetermined': value_json.undetermined} | tojson }}"
    )
    found = {
        "visit": entity("event", "Visit", "event", event_types=get_args(Status)),
        "last_person": entity("sensor", "Last person", "state", "value_json.last_person"),
        "occupancy": flag(
            "binary_sensor", "Occupancy", "state", "occupied", device_class="occupancy"
        ),
        "stranger": entity(
            "binary_sensor", "Stranger", "alarm", device_class="safety", off_delay=ALARM_S
        ),
        "muted": switch("Mute stranger alarm", "muted"),
        "problem": flag(
            "binary_sensor",
            "Problem",
            "stats",
            "problem",
            device_class="problem",
            json_attributes_topic=topics("stats"),
            json_attributes_template=details,
        ),
        "fps": gauge("Frame rate", "fps", "fps"),
        "outbox": gauge("Undelivered visits", "outbox", "visits"),
        "temperature": gauge("Temperature", "temperature_c", "°C", device_class="temperature"),
        "update": entity("update", "Release", "update"),
    }
    if allow_pause:
        found["paused"] = switch("Pause", "paused")
    if asks:
        found["question"] = entity("event", "Question", "question", event_types=["question"])
        found["picture"] = {"p": "image", "name": "Picture", "image_topic": topics("picture")}
    for uid, name in people.items():
        found[uid] = entity(
            "sensor",
            f"{name} last seen",
            "state",
            f"value_json.seen.get('{uid}')",
            device_class="timestamp",
        )
    return {
        key: fields | {"unique_id": f"{Topics(device).node_id}-{key}"}
        for key, fields in found.items()
    }


def with_removals(present: dict[str, Entity], store: StateStore, key: str) -> dict[str, Entity]:
    """Add those that have lately gone. One is removed by naming its platform and nothing else."""
    now, removed = time.time(), {}
    known = {name: [entity["p"], None] for name, entity in present.items()}
    for name, (platform, since) in store.get(key, {}).items():
        if name not in known and now - (since or now) < _REMOVAL_S:
            known[name], removed[name] = [platform, since or now], {"p": platform}
    store.set_if_possible(key, known)
    return present | removed


def config(device: str, components: dict[str, Entity]) -> str:
    topics = Topics(device)
    return _device(topics.node_id, device, components, availability_topic=topics("availability"))


def people(topics: Topics, components: dict[str, Entity]) -> str:
    """It has no availability, since what was last seen stays true while a door is off."""
    return _device(f"{topics.node_id}.people", "People", components)


def _device(id_: str, name: str, components: dict[str, Entity], **shared: str) -> str:
    device = {"ids": [id_], "name": name, "mf": "edgegait", "sw": __version__}
    origin = {"name": "edgegait", "sw": __version__}
    return json.dumps({"dev": device, "o": origin, **shared, "cmps": components})
