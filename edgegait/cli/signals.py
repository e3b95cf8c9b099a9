"""Stopping cleanly."""

from __future__ import annotations

import signal
from collections.abc import Callable


def on_stop(stop: Callable[[], None]) -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: stop())
