"""Tells systemd, or a container's health check, that the service is alive.

Docker restarts only a container that exits, so an unfed watchdog also ends the process itself.
"""

from __future__ import annotations

import faulthandler
import os
import socket
import time
from contextlib import suppress
from pathlib import Path

_EVERY_S, _LIMIT_S, _TO_EXIT_S = 2, 60, 10
_STDERR = 2


class Watchdog:
    def __init__(self) -> None:
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        self._file = os.environ.get("EDGEGAIT_HEARTBEAT")
        self._due = 0.0

    def feed(self) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _EVERY_S
        _exit_after(_LIMIT_S)
        with suppress(OSError):  # a missed message is itself the warning
            if self._file:
                Path(self._file).touch()
            if self._address:
                with socket.socket(
                    socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK
                ) as line:
                    address = self._address
                    line.sendto(
                        b"READY=1\nWATCHDOG=1", "\0" + address[1:] if address[0] == "@" else address
                    )

    def give_up(self) -> None:
        """Leave only a little time to stop in order, since a hung driver can block that too."""
        _exit_after(_TO_EXIT_S)

    def rest(self) -> None:
        faulthandler.cancel_dump_traceback_later()


def _exit_after(seconds: float) -> None:
    """The timer runs outside the interpreter, so it fires even if a driver holds Python's lock."""
    faulthandler.dump_traceback_later(seconds, exit=True, file=_STDERR)
