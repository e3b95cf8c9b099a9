"""doctor: each check gives a finding, and a remedy if it is a fault."""

from __future__ import annotations

import json
import shutil
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

from edgegait.capture.feed import Feed
from edgegait.cli.frames import door_source, settings_for
from edgegait.cli.words import count, printable
from edgegait.config import Settings, data_folder
from edgegait.errors import EdgegaitError
from edgegait.gait.network import GaitModel
from edgegait.matchers import face_models_of
from edgegait.mqtt.broker import Broker
from edgegait.mqtt.connection import Connection, Message, RefusedError
from edgegait.mqtt.topics import Topics
from edgegait.people.erasure import clock_is_confirmed
from edgegait.recognition.carried import calibration_in
from edgegait.roster.store import Roster
from edgegait.service.health import Health, is_throttled
from edgegait.service.loop import LOCK
from edgegait.storage.files import is_locked

_WATCH_S, _LEAST_FPS, _LEAST_FREE_MB = 3, 9.5, 200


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

    def findings(self) -> Iterator[Finding]:
        checks: list[tuple[str, Callable[[], Iterator[Finding]], str]] = [
            (
                "settings",
                self._read_settings,
                "Correct that line; docs/settings.md lists the keys.",
            ),
            (
                "camera",
                self._camera,
                "Check the cable or the address, and `source` in config.toml.",
            ),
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
            (
                "broker login",
                self._broker,
                "Check broker, username, password and ca_file in config.toml.",
            ),
        ]
        for name, check, remedy in checks:
            try:
                yield from check()
            except (EdgegaitError, OSError) as error:
                yield Finding(name, "fail", str(error), remedy)
                if name == "settings":
                    return

    def _read_settings(self) -> Iterator[Finding]:
        self._settings = settings_for(self._folder, self._options)
        yield Finding("settings", "ok", f"{self._settings.device}, in {self._folder}")

    def _camera(self) -> Iterator[Finding]:
        if is_locked(self._folder / LOCK):
            yield Finding(
                "camera",
                "note",
                "not tried, since the service has it",
                "Stop the service first, or see its `stats`.",
            )
            return
        source, times, fault = door_source(self._folder, self._settings, self._options), [], None
        began = time.monotonic()
        for taken in Feed(source, self._settings):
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
            walks = [len(person.walks) for person in roster.people()]
        if walks:
            yield Finding(
                "roster", "ok", f"{len(walks)} enrolled, with {count(sum(walks), 'walk')}"
            )
        else:
            yield Finding(
                "roster", "note", "nobody is enrolled", "Use `edgegait enrol` or `edgegait setup`."
            )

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

    def _broker(self) -> Iterator[Finding]:
        if not self._settings.broker:
            yield Finding(
                "broker login",
                "note",
                "no broker, so visits are only printed",
                "Set `broker` in config.toml.",
            )
            return
        broker, topic = Broker(self._settings, self._folder), Topics(self._settings.device)
        with Connection(broker, "", None, lambda _: None, lambda: None) as connection:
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


def _judged(check: str, is_well: bool, text: str, remedy: str) -> Finding:
    return Finding(check, "ok", text) if is_well else Finding(check, "fail", text, remedy)
