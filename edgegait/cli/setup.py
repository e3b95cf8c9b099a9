"""The command `setup`."""

from __future__ import annotations

import socket
import time
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from edgegait.cli.cameras import chosen_cameras
from edgegait.cli.frames import door_source
from edgegait.cli.signals import on_stop
from edgegait.config import data_folder
from edgegait.errors import EdgegaitError, InputError
from edgegait.service.loop import LOCK, Service
from edgegait.storage.files import is_locked
from edgegait.storage.state import StateStore
from edgegait.web.invitation import Invitation

_ANSWER_S = 10


def setup(options: Namespace) -> None:
    import edgegait.web.server  # noqa: F401  (fails here, and not in the service, without the extra)

    folder = data_folder(options.data_dir)
    invitation = Invitation.of(
        host=options.host, port=options.port, minutes=options.minutes, camera=options.device
    )
    said = (
        f"Open {invitation.url(socket.gethostname() + '.local')} within {invitation.minutes:g}"
        " minutes."
    )
    if is_locked(folder / LOCK):
        _ask_the_service(folder, invitation)
        print(said)
        return
    board, only = chosen_cameras(folder, options)
    settings = board.camera(only or options.device or board.devices[0]).changed({"broker": None})
    if options.device and board.cameras and settings.source is None:
        raise InputError(f"the cameras are {', '.join(board.devices)}")
    service = Service(
        folder,
        settings,
        lambda camera: door_source(folder, camera, options),
        lambda _: None,
        loop=True,
    )
    with closing(service):
        service.open_page(invitation)
        on_stop(service.stop)
        print(said, flush=True)
        service.run(while_page_is_open=True)


def _ask_the_service(folder: Path, invitation: Invitation) -> None:
    invitation.leave(folder)
    deadline = time.monotonic() + _ANSWER_S
    while Invitation.waits(folder):
        if time.monotonic() > deadline:
            Invitation.remove(folder)
            raise EdgegaitError("the running service does not answer")
        time.sleep(0.05)
    with closing(StateStore(folder)) as store:
        if problem := store.get("page"):
            raise EdgegaitError(problem)
