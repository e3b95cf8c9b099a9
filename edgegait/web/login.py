"""Checks the owner's password, and slows down guessing."""

from __future__ import annotations

import math
import threading
import time

from flask import abort

from edgegait.web.account import Account

_FREE_TRIES, _LONGEST_WAIT_S = 3, 60


class Login:
    """All addresses share one count, since a guesser on the network can change theirs."""

    def __init__(self, account: Account) -> None:
        self._account, self._lock = account, threading.Lock()
        self._failures, self._open_at = 0, 0.0

    def check(self, password: str) -> None:
        with self._lock:
            if (wait_s := math.ceil(self._open_at - time.monotonic())) > 0:
                abort(429, f"Too many wrong passwords. Try again in {wait_s} s.")
            if self._account.accepts(password):
                self._failures = 0
                return
            self._failures += 1
            if (excess := self._failures - _FREE_TRIES) >= 0:
                self._open_at = time.monotonic() + min(2 << min(excess, 8), _LONGEST_WAIT_S)
            abort(403, "That is not the password.")
