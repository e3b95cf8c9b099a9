"""Runs the service from the active slot, and rolls back if a new release does not work.

The supervisor always runs from the first installation, and loads no code from a release.
"""

from __future__ import annotations

import math
import os
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from edgegait.storage.slots import Slots, State, python_in
from edgegait.updates import heartbeat

_MOST_STARTS = 3
_SETTLING, _SILENCE = 1 / 30, 1 / 5  # shares of trial_s


class _Fault(NamedTuple):
    reason: str
    surely: bool = True


class Supervisor:
    def __init__(self, folder: Path, arguments: Sequence[str]) -> None:
        self._slots, self._arguments = Slots(folder), arguments
        self._child: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def run(self) -> int:
        """Keep the service running. Returns its exit code if it reports an error, or else 0."""
        self._slots.recover()
        while not self._stopped:
            state, started = self._slots.state, time.monotonic()
            if state.on_trial and state.starts >= _MOST_STARTS:
                self._slots.roll_back("the board kept restarting", surely=False)
                continue
            if state.on_trial:
                self._slots.save(replace(state, starts=state.starts + 1))
            code, fault = self._run_child(state)
            if self._stopped or (code == 0 and not fault):
                break
            if code == heartbeat.RESTART and not fault:
                continue
            now = self._slots.state
            is_new = state.on_trial and (now.on_trial or time.monotonic() - started < state.trial_s)
            if is_new and now.fallback and now.current == state.current:
                reason, surely = fault or _Fault(f"it crashed with code {code}")
                self._slots.roll_back(reason, surely=surely)
            elif code > 0:  # The service has reported an error, so pass it on.
                return code
            else:
                time.sleep(1)
        return 0

    def stop(self) -> None:
        self._stopped = True
        if self._child:
            self._child.send_signal(signal.SIGTERM)

    def _run_child(self, state: State) -> tuple[int, _Fault | None]:
        heard, spoken = os.pipe()
        command = python_in(self._slots.active, "edgegait", *self._arguments)
        self._child = subprocess.Popen(
            command, pass_fds=[spoken], env=os.environ | {heartbeat.VARIABLE: str(spoken)}
        )
        os.close(spoken)
        try:
            fault = self._listen(heard, state)
        finally:
            os.close(heard)
        try:
            return self._child.wait(0 if fault else 10), fault
        except subprocess.TimeoutExpired:
            self._child.kill()
            return self._child.wait(), fault

    def _listen(self, pipe: int, state: State) -> _Fault | None:
        """Read heartbeats until the service ends or fails.

        A release on trial passes once it has connected to the broker and has run for a while.
        """
        on_trial, has_connected, running_since = state.on_trial, False, None
        deadline = time.monotonic() + state.trial_s if on_trial else math.inf
        while not self._stopped:
            if select.select([pipe], [], [], 0.2)[0]:
                if not (beats := os.read(pipe, 4096)):
                    return _Fault("it crashed on start") if on_trial and not running_since else None
                running_since = running_since or time.monotonic()
                has_connected |= heartbeat.CONNECTED in beats
                deadline = time.monotonic() + max(state.trial_s * _SILENCE, 3)
                share = (time.monotonic() - running_since) / state.trial_s
                if on_trial and has_connected and share >= _SETTLING:
                    self._slots.save(replace(self._slots.state, on_trial=False))
                    on_trial = False
                if on_trial and share > 1:
                    return _Fault("it could not reach the broker", surely=False)
            elif time.monotonic() > deadline:
                return _Fault("it hung")
        return None
