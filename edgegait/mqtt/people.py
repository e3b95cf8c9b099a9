"""One Home Assistant device for the people themselves, whichever door they use."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from msgspec.json import encode

from edgegait.events import CUSTOM, scope_of
from edgegait.history.store import History
from edgegait.mqtt import discovery
from edgegait.mqtt.discovery import Entity
from edgegait.mqtt.link import Link
from edgegait.mqtt.topics import Topics
from edgegait.roster.store import Roster
from edgegait.storage.state import StateStore

_RECENT = 20  # visits, among which the latest value of each label is looked for
_TITLES = {"gait": "abnormal gait", "gait_change": "changed gait"}


class PeopleDevice:
    """A lone board publishes it, or else the fleet's server does, so there is only ever one."""

    def __init__(self, link: Link, device: str, roster: Roster, store: StateStore) -> None:
        self._link, self._topic, self._roster, self._store = link, Topics(device), roster, store
        self._history = History(roster)
        self._revision: object = None

    def tick(self, *, knows_sides: bool, is_shown: bool = True) -> None:
        revision = self._roster.revision(), self._history.revision(), knows_sides
        if revision == self._revision:
            return
        entities: dict[str, Entity] = {}
        states: dict[str, dict[str, Any]] = {}
        consents = self._roster.consents()
        labelled = {uid for uid, scope in consents if scope != "identity"}
        for uid, name in self._roster.consenting_names().items() if is_shown else ():
            state, kinds = {}, {}
            if knows_sides:
                state = asdict(self._history.whereabouts(uid))
                kinds = _presence(uid, self._topic("people"))
            for key, (value, fields) in (
                self._labels(uid, consents).items() if uid in labelled else ()
            ):
                state[key], kinds[key] = value, fields
            for key, fields in kinds.items():
                entities[f"{uid}-{key}"] = {
                    "p": "sensor",
                    "state_topic": self._topic("people"),
                    "value_template": f"{{{{ value_json.get('{uid}', {{}}).get('{key}') }}}}",
                    "unique_id": f"{self._topic.node_id}-{uid}-{key}",
                    **fields,
                    "name": f"{name} {fields['name']}",
                }
            if state:
                states[uid] = state
        if entities := discovery.with_removals(entities, self._store, "people entities"):
            self._link.keep(self._topic("people"), encode(states))
            self._link.keep(self._topic.people_discovery, discovery.people(self._topic, entities))
        self._revision = revision

    def close(self) -> None:
        self._history.close()

    def _labels(self, uid: str, consents: set[tuple[str, str]]) -> dict[str, tuple[Any, Entity]]:
        """The latest value of each label that needs consent, with its entity's own fields."""
        labels: dict[str, tuple[Any, Entity]] = {}

        def measure(key: str, value: float | None, unit: str | None) -> None:
            fields: Entity = {"name": _TITLES.get(key, key), "state_class": "measurement"}
            if value is not None:
                units = {"unit_of_measurement": unit} if unit else {}
                labels.setdefault(key, (round(value, 2), fields | units))

        for stride in self._history.strides(uid, _RECENT) if (uid, "health") in consents else ():
            measure("pace", stride.pace, stride.unit)
            measure("cadence", stride.cadence, "steps/min")
            measure("symmetry", stride.symmetry, None)
        for visit in self._history.visits(uid=uid, latest=_RECENT):
            for name, trait in visit.traits.items():
                if (uid, scope_of(name)) not in consents:
                    continue
                if scope_of(name) == "health":
                    measure(name, trait.value, None)
                else:  # The owner chose a custom label's name, so it must stay out of templates.
                    key = name.encode().hex() if name.startswith(CUSTOM) else name
                    labels.setdefault(key, (trait.label, {"name": name.removeprefix(CUSTOM)}))
        return labels


def _presence(uid: str, topic: str) -> dict[str, Entity]:
    own = f"value_json.get('{uid}', {{}})"
    times = {key: f"{own}.get('{key}')" for key in ("since", "last_arrived", "last_left")}
    attributes = ", ".join(f"'{key}': {value}" for key, value in times.items())
    return {
        "presence": {
            "name": "presence",
            "json_attributes_topic": topic,
            "json_attributes_template": f"{{{{ {{{attributes}}} | tojson }}}}",
        }
    }
