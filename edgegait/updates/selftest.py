"""Run by the updater inside a new slot: `selftest FOLDER SLOT SCRATCH`. Its last line is the fault.

SCRATCH holds copies of the door's databases.
"""

from __future__ import annotations

import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

from edgegait.config import Settings
from edgegait.enrolment import read_clip
from edgegait.errors import EdgegaitError
from edgegait.files import read_json
from edgegait.lab.render.doorway import DOORWAY, STRANGER, approach
from edgegait.matchers.network import SHIPPED, GaitModel
from edgegait.mqtt.outbox import Outbox
from edgegait.notes import Notes
from edgegait.pipeline import Pipeline
from edgegait.roster.store import Roster
from edgegait.updates.slots import RELEASED

_WALKER, _FPS = 1, 15


def self_test(folder: Path, slot: Path, scratch: Path) -> None:
    for module in "cli.main", "service", "member.courier", "member.commands":
        import_module(f"edgegait.{module}")
    settings = Settings.load(folder, slot).changed(read_json(slot / RELEASED, dict))
    if settings.model not in SHIPPED:
        settings = settings.changed({"model": str(folder / Path(settings.model).expanduser())})
    for store in Roster, Outbox, Notes:
        store(scratch).close()
    model, walk = GaitModel.load(settings.model), DOORWAY.film([approach(_WALKER, 0)], _FPS)
    (site := scratch / "site").mkdir()
    with closing(Roster(site)) as roster:
        roster.enrol(
            "walker",
            ["identity"],
            [take.walk for take in read_clip("walk", walk, settings, model).takes],
        )
    pipeline = Pipeline(site, settings)
    for person, expected in (_WALKER, "walker"), (STRANGER, None):
        visits = [
            v
            for frame in DOORWAY.film([approach(person, 1)], _FPS)
            for v in pipeline.process(*frame)
        ]
        if {visit.person for visit in visits + pipeline.finish()} != {expected}:
            raise EdgegaitError("it cannot tell a rendered walker from a stranger")


if __name__ == "__main__":
    try:
        self_test(*map(Path, sys.argv[1:]))
    except EdgegaitError as error:
        sys.exit(str(error))
