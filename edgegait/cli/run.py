"""run."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from edgegait.cli.signals import on_stop
from edgegait.config import data_folder
from edgegait.storage.files import locked
from edgegait.storage.slots import MEMBERSHIP
from edgegait.updates import heartbeat
from edgegait.updates.supervisor import Supervisor


def run(options: Namespace) -> int:
    folder = data_folder(options.data_dir)
    if not (folder / MEMBERSHIP).exists() or heartbeat.VARIABLE in os.environ:
        return _serve(folder, options)
    supervisor = Supervisor(folder, options.arguments)
    on_stop(supervisor.stop)
    with locked(folder / "supervisor.lock", or_else=f"another service uses {folder}"):
        return supervisor.run()


def _serve(folder: Path, options: Namespace) -> int:
    # Imported here, so that a supervisor stays small.
    from edgegait.cli.frames import door_source, settings_for
    from edgegait.service.loop import Service

    settings = settings_for(folder, options)
    source = door_source(folder, settings, options)
    service = Service(
        folder,
        settings,
        source,
        lambda visit: print(visit.to_json(), flush=True),
        loop=options.loop,
    )
    on_stop(service.stop)
    service.run()
    return heartbeat.RESTART if service.wants_restart else 0
