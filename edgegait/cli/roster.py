"""enrol, people and forget."""

from __future__ import annotations

import json
import logging
from argparse import Namespace
from contextlib import closing
from dataclasses import asdict
from datetime import date
from pathlib import Path

from edgegait.capture.sources import open_source
from edgegait.cli.frames import frames_of
from edgegait.config import FLEET_KEYS, Settings, data_folder
from edgegait.enrolment import Take, read_clip
from edgegait.erasure import erase, erase_lapsed
from edgegait.errors import InputError
from edgegait.matchers.matcher import NetworkMatcher
from edgegait.matchers.network import GaitModel
from edgegait.roster.store import Roster, clean_name, folded, scopes_of
from edgegait.updates.slots import MEMBERSHIP

_ENOUGH_CYCLES = 4
_log = logging.getLogger(__name__)


def enrol(options: Namespace) -> None:
    name, scopes = clean_name(options.name), scopes_of(options.consent)
    if options.until and options.until < date.today():
        raise InputError(f"--until {options.until} is in the past")
    folder = data_folder(options.data_dir)
    settings = Settings.load(folder)
    sources = [open_source(text, settings.folder_fps) for text in options.sources]
    model = GaitModel.load(settings.model, folder)
    erase_lapsed(folder)
    clips = [
        read_clip(s.name, frames_of(s, settings, options.seconds), settings, model) for s in sources
    ]
    takes = [take for clip in clips for take in clip.takes]
    unusable = [
        f"{source.name}: no usable cycle: {clip.remedy}"
        for source, clip in zip(sources, clips, strict=True)
        if clip.remedy
    ]
    if not takes:
        raise InputError(unusable[0])
    for line in unusable:
        _log.warning(line)
    with closing(Roster(folder)) as roster:
        matcher = NetworkMatcher(model, roster)
        _warn_of_likeness(name, takes, matcher)
        added = roster.enrol(
            name,
            scopes,
            [take.walk for take in takes],
            until=options.until,
            replace=options.replace,
        )
        matcher.reload()  # keeps the new vectors, so that a running service need not make them
        walks = next(p.walks for p in roster.people() if folded(p.name) == folded(name))
    total, cycles = sum(walk.cycles for walk in walks), sum(take.walk.cycles for take in takes)
    repeated = f" ({len(takes) - added} enrolled before)" if added < len(takes) else ""
    print(
        f"{name}: {_count(cycles, 'usable cycle')} in {_count(len(takes), 'walk')}{repeated};"
        f" {total} in all"
    )
    if total < _ENOUGH_CYCLES:
        print(
            f"Add walks until there are {_ENOUGH_CYCLES} cycles or more, best at the door itself"
            " and in other clothes."
        )


def people(options: Namespace) -> None:
    folder = data_folder(options.data_dir)
    erase_lapsed(folder)
    with closing(Roster(folder)) as roster:
        everyone = roster.people()
    if not everyone and not options.json:
        print("Nobody is enrolled.")
    for person in everyone:
        if options.json:
            print(json.dumps(asdict(person)))
            continue
        consent = ", ".join(f"{scope} ({given})" for scope, given in person.consents.items())
        until = f", until {person.until}" if person.until else ""
        cycles = _count(sum(walk.cycles for walk in person.walks), "cycle")
        print(
            f"{person.name}: {_count(len(person.walks), 'walk')}, {cycles}; consent:"
            f" {consent}{until}"
        )
        for walk in person.walks if options.walks else []:
            print(
                f"  walk {walk.id}: {_count(walk.cycles, 'cycle')}, {walk.enrolled}, {walk.camera},"
                f" {walk.source}"
            )


def forget(options: Namespace) -> None:
    folder, name = data_folder(options.data_dir), clean_name(options.name)
    if options.walk is None:
        erase(folder, name)
        print(f"Erased {name}.")
        _say_who_still_knows(folder)
    else:
        with closing(Roster(folder)) as roster:
            roster.drop_walk(name, options.walk)
        print(f"Erased walk {options.walk} of {name}.")


def _say_who_still_knows(folder: Path) -> None:
    if (folder / MEMBERSHIP).exists():
        print("If the fleet enrolled them, forget them in the fleet's folder too.")
    elif (folder / FLEET_KEYS).exists():
        from edgegait.fleet.fleet import Fleet

        with closing(Fleet(folder)) as fleet:
            print("Doors still to erase them:", ", ".join(fleet.pending()) or "none")


def _warn_of_likeness(name: str, takes: list[Take], matcher: NetworkMatcher) -> None:
    named = {matcher.judge(take.signature, final=True).person for take in takes}
    for other in sorted(person for person in named if person and folded(person) != folded(name)):
        _log.warning(
            "warning: this walk matches %s, who is already enrolled; check the clip, or neither may"
            " be named",
            other,
        )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
