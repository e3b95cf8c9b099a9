"""Puts a release together. Each is whole: what is not given comes from the one before."""

from __future__ import annotations

import hashlib
import logging
import re
import time
from collections.abc import Sequence
from email import message_from_bytes
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

from edgegait.config import check_shared
from edgegait.errors import InputError
from edgegait.fleet.operator.fleet import Fleet
from edgegait.fleet.operator.repository import Repository
from edgegait.storage.files import read_toml
from edgegait.updates.release import LARGEST_RELEASE_BYTES, Release

# Every door has these, since they came with the first version.
_ON_EVERY_DOOR = {
    *("msgspec", "numpy", "onnxruntime", "opencv-python-headless", "paho-mqtt", "platformdirs"),
    *("pynacl", "securesystemslib", "tomli", "tomlkit", "tqdm", "tuf"),
}
_log = logging.getLogger(__name__)


def make_release(
    fleet: Fleet,
    repository: Repository,
    *,
    config: Path | None = None,
    model: Path | None = None,
    wheels: Sequence[Path] = (),
    first: Sequence[str] = (),
) -> Release:
    last, base = repository.latest_release(), _last_sound(fleet, repository.releases())
    files: dict[str, bytes] = {}
    release = Release(
        last.number + 1,
        max(last.serial + 1, int(time.time())),
        base.settings,
        base.model,
        base.wheels,
        list(first),
    )
    if unknown := set(first) - {*fleet.doors(), *fleet.reports()}:
        raise InputError(f"this fleet has no door called {min(unknown)}")
    if (
        sum(path.stat().st_size for path in [*wheels, *([model] if model else [])])
        > LARGEST_RELEASE_BYTES
    ):
        raise InputError(f"a release holds at most {LARGEST_RELEASE_BYTES >> 20} MB")

    def add(path: Path, suffix: str) -> str:
        content = path.read_bytes()
        files[name := hashlib.sha256(content).hexdigest()[:16] + suffix] = content
        return name

    if config:
        release.settings = read_toml(config, dict)
        try:  # settings that a new program brings are checked by each door's self-test
            check_shared(release.settings, may_be_unknown=bool(wheels or release.wheels))
        except InputError as error:
            raise InputError(f"{config}: {error}") from error
        release.model = None if "model" in release.settings else release.model
    if model:
        release.model = add(model, ".tflite" if model.suffix == ".tflite" else ".onnx")
    if broken := [wheel for wheel in wheels if not is_zipfile(wheel)]:
        raise InputError(f"{broken[0]} is not a wheel")
    for library in missing_libraries(wheels):
        _log.warning(
            "warning: the release needs the library %s, and does not hold its wheel; a door that"
            " needs it and lacks it will fail its self-test and stay as it is",
            library,
        )
    release.wheels = [add(wheel, ".whl") for wheel in wheels] or release.wheels
    repository.release(release, files)
    return release


def missing_libraries(wheels: Sequence[Path]) -> list[str]:
    """Those that the wheels require, other than for an extra, and that a door may not have."""
    held, required = set(), set()
    for wheel in wheels:
        try:
            with ZipFile(wheel) as archive:
                names = [n for n in archive.namelist() if n.endswith(".dist-info/METADATA")]
                descriptions = [message_from_bytes(archive.read(name)) for name in names]
        except BadZipFile as error:
            raise InputError(f"{wheel} is not a wheel") from error
        for metadata in descriptions:
            held.add(_library(metadata.get("Name", "")))
            lines = metadata.get_all("Requires-Dist", [])
            required |= {_library(line) for line in lines if "extra" not in line.partition(";")[2]}
    return sorted(required - held - _ON_EVERY_DOOR)


def _library(requirement: str) -> str:
    return re.sub(r"[_.]", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def _last_sound(fleet: Fleet, releases: list[Release]) -> Release:
    """Passes over a release that failed at some door and has run at none."""
    failed, ran = fleet.store.get("failed", []), fleet.store.get("ran", [])
    return next(
        (r for r in reversed(releases) if r.serial in ran or r.serial not in failed), Release(0, 0)
    )
