"""How the service tells its supervisor that it is alive. No release may change this protocol."""

from __future__ import annotations

import os
import time

VARIABLE = "EDGEGAIT_PULSE"  # This environment variable holds a pipe's descriptor.
ALIVE, CONNECTED = b".", b"+"
RESTART = 75  # The service exits with this code to ask for a restart.
_EVERY_S = 0.25


class Heartbeat:
    def __init__(self) -> None:
        self._pipe = int(os.environ.get(VARIABLE, -1))
        self._due = 0.0

    def beat(self, *, connected: bool) -> bool:
        """Send a beat if one is due. Returns False once the supervisor has gone."""
        if self._pipe >= 0 and time.monotonic() >= self._due:
            self._due = time.monotonic() + _EVERY_S
            try:
                os.write(self._pipe, CONNECTED if connected else ALIVE)
            except BrokenPipeError:
                return False
        return True
