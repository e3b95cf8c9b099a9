"""Puts a release into the idle slot, tests it there, and switches to it."""

from __future__ import annotations

import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath
from threading import Event
from zipfile import BadZipFile, ZipFile

from edgegait.config import DOORS_OWN
from edgegait.errors import EdgegaitError, StorageError
from edgegait.mqtt.outbox import Outbox
from edgegait.roster.store import Roster
from edgegait.storage.damage import DamagedError, damaged_files
from edgegait.storage.database import Database
from edgegait.storage.files import write_json
from edgegait.storage.slots import RELEASED, Installed, Slots, python_in
from edgegait.storage.state import StateStore
from edgegait.updates.release import Release

_LARGEST_UNPACKED_BYTES = 1 << 30
SelfTest = Callable[[Path, Path, float], None]


class UnfitError(EdgegaitError):
    """The release itself is at fault, so there is no point in trying it again."""


class InterruptedTestError(UnfitError):
    """A shutdown or a busy board may be to blame, so the release gets other chances."""


def self_test(folder: Path, slot: Path, limit_s: float, stop: Event | None = None) -> None:
    """Run the new release's self-test in its own process, on copies of the databases.

    This version must still be able to open the copies afterwards, or a rollback would fail.
    """
    (scratch := slot / "scratch").mkdir()
    try:
        for path in folder.glob("*.db"):
            # A damaged database must not stop a door from updating.
            try:
                with closing(Database(path, [])) as database:
                    database.copy_to(scratch / path.name)
            except DamagedError:
                (scratch / path.name).unlink(missing_ok=True)
        command = python_in(slot, "edgegait.updates.selftest", str(folder), str(slot), str(scratch))
        code, said = _run(["nice", *command], limit_s, stop or Event())
        if code < 0:
            raise InterruptedTestError("failed its self-test: it was killed")
        if code:
            raise UnfitError(f"failed its self-test: {(said.splitlines() or ['it crashed'])[-1]}")
        _check_readable(scratch)
    finally:
        shutil.rmtree(scratch)


def _run(command: list[str], limit_s: float, stop: Event) -> tuple[int, str]:
    """The exit code, and what the process wrote to its standard error."""
    deadline = time.monotonic() + limit_s
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace"
    ) as process:
        while not stop.is_set() and time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                said = process.communicate(timeout=0.2)[1]
                return process.returncode, said.strip()
        process.kill()
    if stop.is_set():
        raise EdgegaitError("the service is stopping")
    raise InterruptedTestError("failed its self-test: it hung")


def _check_readable(scratch: Path) -> None:
    try:
        with (
            closing(Roster(scratch)) as roster,
            closing(Outbox(scratch)) as outbox,
            closing(StateStore(scratch)) as store,
        ):
            roster.people(), roster.vectors(""), store.get("")
            outbox.check_readable()
        if damaged_files(scratch):
            raise DamagedError
    except StorageError as error:
        raise UnfitError(
            "would change the databases so that no rollback could read them"
        ) from error


def install(
    folder: Path,
    release: Release,
    files: dict[str, Path],
    trial_s: float,
    test: SelfTest = self_test,
) -> None:
    slots = Slots(folder)
    slot = slots.clear_idle()
    installed = Installed(slot.name, release.number, release.serial)
    try:
        settings = {key: value for key, value in release.settings.items() if key not in DOORS_OWN}
        if release.model:
            model = shutil.copyfile(
                files[release.model], slot / f"model{Path(release.model).suffix}"
            )
            settings["model"] = str(model.relative_to(folder))
        write_json(slot / RELEASED, settings)
        for wheel in release.wheels:
            unpack(files[wheel], slot / "site")
        test(folder, slot, max(trial_s, 60))
    except UnfitError as error:
        slots.save(
            slots.state.failed(
                installed, str(error), surely=not isinstance(error, InterruptedTestError)
            )
        )
    else:
        slots.switch(installed, trial_s)


def unpack(wheel: Path, site: Path) -> None:
    try:
        with ZipFile(wheel) as archive:
            paths = [PurePosixPath(name) for name in archive.namelist()]
            if any(path.is_absolute() or ".." in path.parts for path in paths):
                raise UnfitError("was refused: a path in a wheel escapes its folder")
            if sum(entry.file_size for entry in archive.infolist()) > _LARGEST_UNPACKED_BYTES:
                raise UnfitError("was refused: a wheel unpacks to more than is allowed")
            archive.extractall(site)
    except BadZipFile as error:
        raise UnfitError("was refused: a wheel is not a zip file") from error
