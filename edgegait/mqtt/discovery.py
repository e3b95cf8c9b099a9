"""The door's entities, in the form that Home Assistant's MQTT discovery reads."""

from __future__ import annotations

import json
from typing import get_args

from edgegait import __version__
from edgegait.events import Status
from edgegait.mqtt.topics import Topics

ALARM_S = 30
Entity = dict[str, object]


def entities(device: str, people: dict[str, str], *, allow_pause: bool) -> dict[str, Entity]:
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


def config(device: str, components: dict[str, Entity]) -> str:
    return json.dumps(
        {
            "dev": {
                "ids": [Topics(device).node_id],
                "name": device,
                "mf": "edgegait",
                "sw": __version__,
            },
            "o": {"name": "edgegait", "sw": __version__},
            "availability_topic": Topics(device)("availability"),
            "cmps": components,
        }
    )
