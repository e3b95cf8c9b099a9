"""The command `doctor`."""

from __future__ import annotations

import json
import shutil
import ssl
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Literal, NamedTuple

from edgegait.capture.feed import Feed
from edgegait.cli.cameras import chosen_cameras
from edgegait.cli.frames import door_source
from edgegait.cli.words import count, printable
from edgegait.config import Settings, data_folder
from edgegait.errors import EdgegaitError, StorageError
from edgegait.gait.network import GaitModel
from edgegait.matchers import face_models_of
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.connection import Connection, LinkError, Message, RefusedError
from edgegait.mqtt.topics import Topics
from edgegait.people.erasure import clock_is_confirmed
from edgegait.recognition.calibration import calibration_in
from edgegait.roster.store import Roster
from edgegait.service.health import Health, is_throttled
from edgegait.service.loop import LOCK
from edgegait.storage.damage import damaged_files
from edgegait.storage.database import Database
from edgegait.storage.files import is_locked, read_json
from edgegait.storage.slots import MEMBERSHIP

_WATCH_S, _LEAST_FPS, _LEAST_FREE_MB = 3, 7, 200
_MOST_NAMES = 5
_CHECK_THE_LOGIN = "Check broker, username, password and ca_file in config.toml."


class Finding(NamedTuple):
    check: str
    outcome: Literal["ok", "note", "fail"]
    text: str
    remedy: str | None = None


def doctor(options: Namespace) -> int:
    failed = False
    for finding in _Examination(data_folder(options.data_dir), options).findings():
        failed |= finding.outcome == "fail"
        remedy = f"\n{'':22}{finding.remedy}" if finding.remedy else ""
        line = f"{finding.outcome:6}{finding.check:16}{printable(finding.text)}{remedy}"
        print(json.dumps(finding._asdict()) if options.json else line, flush=True)
    return int(failed)


class _Examination:
    def __init__(self, folder: Path, options: Namespace) -> None:
        self._folder, self._options, self._settings = folder, options, Settings()
        self._cameras: list[Settings] = []
        self._face_model: str | None = None

    def findings(self) -> Iterator[Finding]:
        remedy = "Correct that line; docs/settings.md lists the keys."
        yield from _tried("settings", self._read_settings(), remedy)
        if not self._cameras:
            return
        remedy = "Check the cable or the address, and `source` in config.toml."
        for camera in self._cameras:
            yield from self._labelled(camera, _tried("camera", self._camera(camera), remedy))
        checks: list[tuple[str, Callable[[], Iterator[Finding]], str]] = [
            (
                "gait model",
                self._gait_model,
                "Check `model` in config.toml, or install edgegait again.",
            ),
            (
                "face models",
                self._face_models,
                "Correct the manifest, or run `edgegait models fetch`.",
            ),
            (
                "roster",
                self._roster,
                "Put back a copy of roster.db, or move it away and enrol again.",
            ),
            ("board", self._board, "Check the data folder's owner and its disk."),
            ("state files", self._state_files, "Restart the service, which has a spare copy."),
        ]
        for name, check, remedy in checks:
            yield from _tried(name, check(), remedy)
        for camera in self._cameras:
            found = _tried("broker login", self._broker(camera), _CHECK_THE_LOGIN)
            yield from self._labelled(camera, found)

    def _labelled(self, camera: Settings, findings: Iterator[Finding]) -> Iterator[Finding]:
        label = f"{camera.device}: " * bool(self._settings.cameras)
        return (finding._replace(text=label + finding.text) for finding in findings)

    def _read_settings(self) -> Iterator[Finding]:
        self._settings, only = chosen_cameras(self._folder, self._options)
        devices = [only] if only else self._settings.devices
        self._cameras = [self._settings.camera(name) for name in devices]
        yield Finding("settings", "ok", f"{', '.join(devices)}, in {self._folder}")

    def _camera(self, camera: Settings) -> Iterator[Finding]:
        if is_locked(self._folder / LOCK):
            yield Finding(
                "camera",
                "note",
                "not tried, since the service has it",
                "Stop the service first, or see its `stats`.",
            )
            return
        source, times, fault = door_source(self._folder, camera, self._options), [], None
        began = time.monotonic()
        for taken in Feed(source, camera):
            if taken:
                times.append(taken[1])
                fault = Health().fault_in(taken[0])
            if (
                times and times[-1] - times[0] >= _WATCH_S
            ) or time.monotonic() - began > 5 * _WATCH_S:
                break
        if len(times) < 2:
            raise EdgegaitError(f"{source.name} gives no frames")
        yield _judged("camera", not fault, fault or source.name, "Uncover the lens, or add light.")
        fps = (len(times) - 1) / (times[-1] - times[0])
        yield _judged(
            "frame rate",
            fps >= _LEAST_FPS,
            f"{fps:.1f} a second",
            "Gait needs 10: add light, or lower camera_size.",
        )

    def _gait_model(self) -> Iterator[Finding]:
        settings = self._settings
        model = GaitModel.load(settings.model, self._folder, settings.runtime)
        yield _judged(
            "gait model", bool(calibration_in(model)), f"{settings.model} ({model.name})", ""
        )
        is_as_set = settings.runtime in ("cpu", model.runtime)
        remedy = (
            f"{settings.runtime} is not installed, or cannot run this model: install it, or set"
            " runtime to cpu."
        )
        yield _judged("runtime", is_as_set, model.runtime, remedy)

    def _face_models(self) -> Iterator[Finding]:
        if models := face_models_of(self._folder, self._settings):
            self._face_model = models.embedder.name
            alone = (
                ""
                if models.manifest.threshold
                else "; without a threshold, a face alone names nobody"
            )
            yield Finding("face models", "ok", f"{models.manifest.embedder}{alone}")
        else:
            yield Finding(
                "face models",
                "note",
                "none, so it runs on gait alone",
                "For faces, run `edgegait models fetch`.",
            )

    def _roster(self) -> Iterator[Finding]:
        with closing(Roster(self._folder)) as roster:
            roster.database.check()
            people = roster.people()
        if walks := [len(person.walks) for person in people]:
            yield Finding(
                "roster", "ok", f"{len(walks)} enrolled, with {count(sum(walks), 'walk')}"
            )
        else:
            yield Finding(
                "roster", "note", "nobody is enrolled", "Use `edgegait enrol` or `edgegait setup`."
            )
        lacking = {"walk": [person.name for person in people if not person.walks]}
        if model := self._face_model:
            lacking["photo"] = [p.name for p in people if model not in p.photos.values()]
        for kind, names in lacking.items():
            if names:
                more = f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
                yield Finding(
                    f"{kind}s",
                    "note",
                    f"no {kind} of {', '.join(names[:_MOST_NAMES])}{more}, which holds back the"
                    " stranger alarm",
                    f"Add one with `edgegait enrol NAME {kind.upper()}`.",
                )

    def _state_files(self) -> Iterator[Finding]:
        remedy = (
            "The service goes on with a new file. Check the card, then delete the .damaged one."
        )
        findings = [
            Finding("state files", "fail", f"{path.stem} was damaged and is set aside", remedy)
            for path in damaged_files(self._folder)
        ]
        for path in sorted({*self._folder.glob("*.db")} - {self._folder / "roster.db"}):
            try:
                with closing(Database(path, [])) as database:
                    database.check()
            except StorageError as error:
                remedy = "Restart the service, which sets a damaged file aside."
                findings.append(Finding("state files", "fail", str(error), remedy))
        if (self._folder / MEMBERSHIP).exists():
            read_json(self._folder / MEMBERSHIP, dict)
        yield from findings or [Finding("state files", "ok", "sound")]

    def _board(self) -> Iterator[Finding]:
        now = time.strftime("%Y-%m-%d %H:%M %Z")
        if clock_is_confirmed():
            yield Finding("clock", "ok", now)
        else:
            is_past = time.time() < Path(__file__).stat().st_mtime - 86400
            yield Finding(
                "clock",
                "fail" if is_past else "note",
                f"{now}, and not synchronised",
                "Updates and commands need the right time: run `timedatectl set-ntp true`.",
            )
        free_mb = shutil.disk_usage(self._folder).free >> 20
        yield _judged(
            "disk",
            free_mb >= _LEAST_FREE_MB,
            f"{free_mb} MB free",
            f"Updates need {_LEAST_FREE_MB} MB: make room.",
        )
        if is_throttled():
            yield Finding(
                "power", "fail", "the board is throttled", "Use a stronger supply, or cool it."
            )

    def _broker(self, camera: Settings) -> Iterator[Finding]:
        if not camera.broker:
            yield Finding(
                "broker login",
                "note",
                "no broker, so visits are only printed",
                "Set `broker` in config.toml.",
            )
            return
        broker, topic = Broker(camera, self._folder), Topics(camera.device)
        with ExitStack() as stack:
            try:
                connection = stack.enter_context(
                    Connection(broker, "", None, lambda _: None, lambda: None)
                )
            except LinkError as error:
                yield Finding("broker login", "fail", str(error), _broker_remedy(broker, error))
                return
            yield Finding("broker login", "ok", str(broker))
            try:
                connection.publish(Message(topic("doctor"), b""))
            except RefusedError as error:
                yield Finding(
                    "publish rights", "fail", str(error), f"Let this user write to {topic('#')}."
                )
            else:
                unsure = Finding("publish rights", "note", "MQTT 3.1.1 does not report a refusal")
                yield (
                    Finding("publish rights", "ok", topic("…")) if broker.is_version_5 else unsure
                )


def _tried(check: str, findings: Iterator[Finding], remedy: str) -> Iterator[Finding]:
    try:
        yield from findings
    except (EdgegaitError, OSError) as error:
        yield Finding(check, "fail", str(error), remedy)


def _broker_remedy(broker: Broker, error: LinkError) -> str:
    if isinstance(error, RefusedError) and not broker.has_login:
        return (
            "The broker allows no anonymous login; Home Assistant's Mosquitto add-on is one such."
            " Set `username` and `password`."
        )
    if isinstance(error.__cause__, ssl.SSLCertVerificationError):
        return "Set `ca_file` to the broker's authority, and use a name that its certificate has."
    if broker.uses_tls and isinstance(error.__cause__, ConnectionError | ssl.SSLError):
        return (
            "Nothing answers there with TLS. Home Assistant's Mosquitto add-on listens without it"
            f" on port 1883: for that, set broker to mqtt://{broker.host}."
        )
    return _CHECK_THE_LOGIN


def _judged(check: str, is_well: bool, text: str, remedy: str) -> Finding:
    return Finding(check, "ok", text) if is_well else Finding(check, "fail", text, remedy)
