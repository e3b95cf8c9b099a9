"""The commands `fleet` and `join`."""

from __future__ import annotations

import json
from argparse import Namespace
from contextlib import closing, suppress
from datetime import datetime, timedelta, timezone
from typing import Any

from edgegait.cli.signals import on_stop
from edgegait.cli.words import print_table, printable
from edgegait.config import Settings, data_folder
from edgegait.errors import EdgegaitError, InputError
from edgegait.fleet import protocol
from edgegait.fleet.device import joining
from edgegait.fleet.operator import backup as archives
from edgegait.fleet.operator import console
from edgegait.fleet.operator.fleet import Fleet
from edgegait.fleet.operator.releasing import make_release
from edgegait.fleet.operator.repository import Repository
from edgegait.fleet.operator.server import Server
from edgegait.roster.names import clean_name, scopes_of
from edgegait.roster.records import NewWalk, Photo
from edgegait.roster.store import Roster
from edgegait.storage.files import read_json, read_toml
from edgegait.web.invitation import LOOPBACK, MINUTES, PORT, Invitation

_WARN_WITHIN = timedelta(days=31)
_RELOAD = "Give the broker the new files in {}, and restart it."


def join(options: Namespace) -> None:
    joining.join(data_folder(options.data_dir), read_json(options.bundle, protocol.Bundle))
    print("Joined. Restart the service if it is running.")


def init(options: Namespace) -> None:
    Fleet.create(options.folder).close()
    print(
        f"Made a fleet in {options.folder}. Keep offline-keys.json away from the machine that"
        " serves it."
    )


def add_door(options: Namespace) -> None:
    settings = read_toml(options.config, dict) if options.config else {}
    invitation = Invitation.of(host=options.setup) if options.setup else None
    _say_bundle(options, Fleet(options.folder).add_door(options.door, settings, invitation))
    if invitation:
        print(f"At first boot, open {invitation.url('BOARD')} within {MINUTES} minutes.")


def replace(options: Namespace) -> None:
    _say_bundle(options, Fleet(options.folder).replace(options.door))


def revoke(options: Namespace) -> None:
    Fleet(options.folder).revoke(options.door)
    print(f"Revoked {options.door}.", _RELOAD.format(options.folder / "mosquitto"))


def release(options: Namespace) -> None:
    if not (options.config or options.model or options.wheel):
        raise InputError("give --config, --model or --wheel")
    fleet, repository = Fleet(options.folder), Repository(options.folder, options.keys)
    made = make_release(
        fleet,
        repository,
        config=options.config,
        model=options.model,
        wheels=options.wheel,
        first=options.first,
    )
    print(
        f"Signed release {made.number}: settings {len(made.settings)}, models"
        f" {int(bool(made.model))}, wheels {len(made.wheels)}."
    )


def rotate(options: Namespace) -> None:
    Repository(Fleet(options.folder).folder, options.keys).rotate()
    print("Made new release keys, and renewed the metadata. Back the fleet up again.")


def serve(options: Namespace) -> None:
    fleet = Fleet(options.folder)
    fleet.write_logins()  # A newer release may use more topics.
    server = Server(fleet, fleet.broker(options.broker))
    on_stop(server.stop)
    server.run()


def status(options: Namespace) -> int:
    """Fails if a door of the fleet is offline, or if there are doors and none is online."""
    fleet = Fleet(options.folder)
    heard, pending = console.retained(fleet.broker(options.broker)), fleet.pending()
    rows = [["door", "state", "release", "roster", "fps", "notes"]]
    reports, boards = fleet.reports(), fleet.cameras() | {door: door for door in fleet.doors()}
    states = {}
    for door in sorted({*heard, *boards}):
        stats, update = (_fields(heard[door].get(topic)) for topic in ("stats", "update"))
        board = boards.get(door, door)
        state = states[door] = (
            "revoked"
            if fleet.is_revoked(board)
            else heard[door].get("availability", b"unseen").decode(errors="replace")
        )
        roster = "pending" if board in pending else "current" if door in boards else "own"
        if roster == "current" and (lacks := reports[board].lacks):
            roster = f"lacks-{lacks}"
        notes = "; ".join(
            map(str, filter(None, [stats.get("problem"), update.get("release_summary")]))
        )
        rows.append(
            [door, state, update.get("installed_version", ""), roster, stats.get("fps", ""), notes]
        )
    print_table(rows)
    for role, expiry in Repository(fleet.folder).expiries().items():
        if expiry - datetime.now(timezone.utc) < _WARN_WITHIN:
            print(
                f"warning: updates stop when the {role} metadata expires on {expiry:%Y-%m-%d}; run"
                " `fleet rotate`"
            )
    is_dark = {*states.values()} - {"revoked"} and "online" not in states.values()
    return int(bool(is_dark) or any(states.get(door) == "offline" for door in [*boards, *reports]))


def command(options: Namespace) -> None:
    match [options.action, *options.words]:
        case ["status"]:
            action: protocol.Action = protocol.Status()
        case ["restart"]:
            action = protocol.Restart()
        case ["setup"]:
            action = protocol.Setup(LOOPBACK, PORT, options.camera)
        case ["setup", host]:
            action = protocol.Setup(host, PORT, options.camera)
        case ["setup", host, port] if port.isdecimal():
            action = protocol.Setup(host, int(port), options.camera)
        case ["forget", name]:
            action = protocol.Forget(name)
        case ["set", key, value]:
            with suppress(ValueError):  # anything that is not JSON is plain text
                value = json.loads(value)
            action = protocol.Set(key, value)
        case _:
            raise InputError(
                "the commands are: status, restart, setup [HOST [PORT]], forget NAME, set KEY VALUE"
            )
    fleet = Fleet(options.folder)
    reply = console.command(fleet, fleet.broker(options.broker), options.door, action)
    if reply.sealed and (seal := fleet.seal(options.door)):
        invitation = seal.open(str(reply.id), reply.sealed, Invitation)
        print(f"Open {invitation.url('BOARD')} within {invitation.minutes:g} minutes.")
    else:
        print(printable(reply.text))


def enrol(options: Namespace) -> None:
    from edgegait.matchers import open_recogniser  # Only this command needs the networks.
    from edgegait.people.checks import check_clips, stored_clip

    fleet, name, scopes = (
        Fleet(options.folder),
        clean_name(options.name),
        scopes_of(options.consent),
    )
    if not (seal := fleet.seal(options.door)):
        raise InputError(f"{options.door} has no key of its own; see `fleet add-door`")
    if not 0 < options.seconds <= protocol.LONGEST_ENROLMENT_S:
        raise InputError(f"--seconds must be above 0 and at most {protocol.LONGEST_ENROLMENT_S}")
    print(
        f"Have {name} walk to {options.door} alone, a few times, in the next {options.seconds:g}"
        " seconds.",
        flush=True,
    )
    reply = console.command(
        fleet,
        fleet.broker(options.broker),
        options.door,
        protocol.Enrol(options.seconds, options.camera),
        options.seconds,
    )
    walks = seal.open(str(reply.id), reply.sealed or b"", list[NewWalk])
    photos = (
        seal.open(str(reply.id), reply.sealed_photos, list[Photo]) if reply.sealed_photos else []
    )
    with closing(open_recogniser(fleet.folder, Settings.load(fleet.folder))) as recogniser:
        warnings = check_clips(
            recogniser, name, [stored_clip(options.door, walks, photos, recogniser)]
        )
    print(
        f"Walks seen: {len(walks)}. Cycles: {sum(walk.cycles for walk in walks)}. Faces:"
        f" {len(photos)}. They agree with each other."
    )
    for warning in warnings:
        print(f"warning: {warning}")
    with suppress(EOFError):
        if input(f"Was every one of them {name}? [y/N] ").strip().lower() in ("y", "yes"):
            with closing(Roster(fleet.folder)) as roster:
                roster.enrol(name, scopes, walks, photos)
            return print(f"Enrolled {name}.")
    raise EdgegaitError("not confirmed, so nothing was kept")


def backup(options: Namespace) -> None:
    archives.back_up(Fleet(options.folder).folder, options.file)
    print(f"Wrote {options.file}. It holds the fleet's secrets and everybody's walks.")


def restore(options: Namespace) -> None:
    archives.restore(options.file, options.folder)
    print(f"Restored {options.folder}. Revoke again any door that was revoked since the back-up.")


def _say_bundle(options: Namespace, bundle: object) -> None:
    print(f"On the board, run `edgegait join` on {bundle}, then delete that file.")
    print("Or put it on the card's boot partition as edgegait.json.")
    print(_RELOAD.format(options.folder / "mosquitto"))


def _fields(payload: bytes | None) -> dict[str, Any]:
    try:
        return protocol.decode(payload or b"", dict[str, Any])
    except InputError:
        return {}
