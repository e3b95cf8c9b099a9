"""The self-test that the updater runs inside a new slot: `selftest FOLDER SLOT SCRATCH`.

SCRATCH holds copies of the door's databases. On failure, the last line of standard error says why.
"""

from __future__ import annotations

import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path

from edgegait.capture.sources import check_library
from edgegait.config import Settings
from edgegait.errors import EdgegaitError
from edgegait.gait.network import SHIPPED
from edgegait.mqtt.outbox import Outbox
from edgegait.people.enrolment import read_clip
from edgegait.pipeline import Pipeline
from edgegait.roster.store import Roster
from edgegait.storage.files import read_json
from edgegait.storage.slots import RELEASED
from edgegait.storage.state import StateStore
from edgegait.synthetic.doorway import DOORWAY, STRANGER, approach

_WALKER, _FPS = 1, 15
_CLEARLY = 0.25  # The walker's cosine must exceed the stranger's by this much.


def self_test(folder: Path, slot: Path, scratch: Path) -> None:
    for module in "cli.main", "service.loop", "fleet.device.updater", "fleet.device.commands":
        import_module(f"edgegait.{module}")
    settings = Settings.load(folder, slot).changed(read_json(slot / RELEASED, dict))
    for camera in map(settings.camera, settings.devices):
        if camera.source is not None:
            check_library(str(camera.source), folder)
    if settings.model not in SHIPPED:
        settings = settings.changed({"model": str(folder / Path(settings.model).expanduser())})
    for store in Roster, Outbox, StateStore:
        store(scratch).close()
    (site := scratch / "site").mkdir()
    # The rendered scene needs these settings, whatever this door's camera uses.
    if not _tells_people_apart(site, settings.changed({"working_height": 240, "buffer_mb": 16})):
        raise EdgegaitError("it cannot tell a rendered walker from a stranger")


def _tells_people_apart(site: Path, settings: Settings) -> bool:
    """Whether the pipeline tells a rendered walker from a stranger.

    A cautious model may leave the walker unnamed, so the embeddings are compared as well.
    """
    pipeline = Pipeline.at(site, settings)
    walks = approach(_WALKER, 0), approach(_WALKER, 1), approach(STRANGER, 1)
    films = [list(DOORWAY.film([walk], _FPS)) for walk in walks]
    takes = [
        t for film in films for t in read_clip("", film, settings, pipeline.recogniser.model).takes
    ]
    if len(takes) != len(walks):
        return False
    enrolled, again, other = (
        take.embedding["vector"] for take in takes if take.embedding is not None
    )
    with closing(Roster(site)) as roster:
        roster.enrol("walker", ["identity"], [takes[0].walk])
    walker, stranger = (
        {v.status for v in [*(v for f in film for v in pipeline.process(*f)), *pipeline.finish()]}
        for film in films[1:]
    )
    is_clear = enrolled @ again - enrolled @ other > _CLEARLY
    return bool(is_clear and walker and "stranger" not in walker and "known" not in stranger)


if __name__ == "__main__":
    try:
        self_test(*map(Path, sys.argv[1:]))
    except EdgegaitError as error:
        sys.exit(str(error))
