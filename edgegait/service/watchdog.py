"""Tells systemd, or a container's health check, that the service is alive."""

from __future__ import annotations

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

_EVERY_S = 2


class Watchdog:
    def __init__(self) -> None:
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        self._file = os.environ.get("EDGEGAIT_HEARTBEAT")
        self._due = 0.0

    def feed(self) -> None:
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _EVERY_S
        with suppress(OSError):  # whoever listens will notice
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
