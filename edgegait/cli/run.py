"""The command `run`."""

from __future__ import annotations

import os
from argparse import Namespace
from pathlib import Path

from edgegait.cli.cameras import chosen_cameras
from edgegait.cli.signals import on_stop
from edgegait.config import data_folder
from edgegait.events import Visit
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
    from edgegait.cli.frames import door_source
    from edgegait.service.loop import Service

    if (folder / MEMBERSHIP).exists():
        from edgegait.fleet.device.recovery import recover

        recover(folder)
    board, only = chosen_cameras(folder, options)
    service = Service(
        folder,
        board,
        lambda camera: door_source(folder, camera, options),
        _print,
        loop=options.loop,
        only=only,
    )
    on_stop(service.stop)
    service.run()
    return heartbeat.RESTART if service.wants_restart else 0


def _print(visit: Visit) -> None:
    """One write for each line, so that the lines of several cameras do not mix."""
    print(f"{visit.to_json()}\n", end="", flush=True)
