"""Writes the JSON Schema of each message: `python -m edgegait.lab.schemas docs/schemas`."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import msgspec

from edgegait.events import Visit
from edgegait.fleet.protocol import Reply, Report
from edgegait.mqtt.messages import Event, Question, State, Stats, Taught, Update
from edgegait.people.teaching import Answer

SCHEMAS = {
    kind.__name__.lower(): kind
    for kind in (Visit, Stats, Update, Event, State, Reply, Report, Question, Answer, Taught)
}


def write_schemas(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for topic, kind in SCHEMAS.items():
        schema = {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            **msgspec.json.schema(kind),
        }
        (folder / f"{topic}.json").write_text(json.dumps(schema, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    write_schemas(Path(sys.argv[1]))
