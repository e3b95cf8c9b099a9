"""Two slots for releases, and the one file that says which is in use.

The supervisor and every release read this file, so its fields may be added to but never changed.
"""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from edgegait.errors import InputError
from edgegait.storage.damage import set_aside
from edgegait.storage.files import flush, read_json, write_json

MEMBERSHIP = "fleet.json"
RELEASED = "settings.json"
_STRIKES = 3
_LAUNCH = (
    "import runpy, sys; site, base, module = sys.argv[1:4]; del sys.argv[1:4];"
    " sys.path[0] = site; sys.path.append(base); runpy.run_module(module, run_name='__main__')"
)


class Installed(Struct, frozen=True):
    slot: str | None = None  # None is the program as it was first installed
    number: int = 0
    serial: int = 0


class State(Struct, frozen=True):
    current: Installed = Installed()
    fallback: Installed | None = None  # only while its slot is untouched
    on_trial: bool = False
    trial_s: float = 300
    starts: int = 0
    strikes: dict[int, int] = {}  # by serial
    last_failure: str = ""

    def is_barred(self, serial: int) -> bool:
        return self.strikes.get(serial, 0) >= _STRIKES

    def failed(self, release: Installed, reason: str, *, surely: bool) -> State:
        """An outage or a power cut may not be the release's fault, so it gets other chances."""
        count = _STRIKES if surely else self.strikes.get(release.serial, 0) + 1
        strikes = dict([*self.strikes.items()][-10:]) | {release.serial: count}
        return replace(self, strikes=strikes, last_failure=f"release {release.number} {reason}")


class Slots:
    def __init__(self, folder: Path) -> None:
        self.folder = folder / "slots"

    @property
    def state(self) -> State:
        return read_json(self.folder / "state.json", State, missing=State())

    @property
    def active(self) -> Path | None:
        slot = self.state.current.slot
        return self.folder / slot if slot else None

    def recover(self) -> None:
        """After damage, run the first installation, which then fetches the release again."""
        try:
            if slot := self.active:
                read_json(slot / RELEASED, dict)
        except (InputError, FileNotFoundError) as error:
            set_aside(self.folder / "state.json", error)

    def save(self, state: State) -> None:
        write_json(self.folder / "state.json", state)

    def clear_idle(self) -> Path:
        state = self.state
        self.save(replace(state, fallback=None))
        idle = self.folder / ("b" if state.current.slot == "a" else "a")
        shutil.rmtree(idle, ignore_errors=True)
        idle.mkdir(0o700)
        return idle

    def switch(self, release: Installed, trial_s: float) -> None:
        slot, state = self.folder / str(release.slot), self.state
        for path in *slot.rglob("*"), slot, self.folder:
            flush(path)
        self.save(
            replace(
                state,
                current=release,
                fallback=state.current,
                on_trial=True,
                trial_s=trial_s,
                starts=0,
                last_failure="",
            )
        )

    def roll_back(self, reason: str, *, surely: bool) -> None:
        state = self.state
        if state.fallback:
            state = state.failed(state.current, f"was rolled back: {reason}", surely=surely)
            self.save(replace(state, current=state.fallback, fallback=None, on_trial=False))


def python_in(slot: Path | None, module: str, *arguments: str) -> list[str]:
    """The command that runs a module with the slot's packages ahead of the installed ones."""
    base = str(Path(__file__).parents[2])
    return [
        sys.executable,
        "-c",
        _LAUNCH,
        str(slot / "site") if slot else base,
        base,
        module,
        *arguments,
    ]
