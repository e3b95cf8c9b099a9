"""The commands `history` and `teach`."""

from __future__ import annotations

import sys
from argparse import Namespace
from datetime import datetime

import msgspec

from edgegait.cli.words import print_json, printable
from edgegait.config import FLEET_KEYS
from edgegait.errors import InputError
from edgegait.history.records import PastVisit, seconds_of
from edgegait.people.api import People
from edgegait.people.teaching import Answer

_USUAL_LAST = 1000


def history(options: Namespace) -> None:
    last = _USUAL_LAST if options.last is None and not options.json else options.last
    with People.open(options.data_dir) as people:
        visits = people.history(
            options.person, options.since, status=options.status, device=options.device, last=last
        )
        if options.json:
            sys.stdout.buffer.writelines(msgspec.json.encode(visit) + b"\n" for visit in visits)
            return
        lines = list(map(_line, visits))
    print("\n".join(lines) or "There are no such visits.")
    if options.last is None and len(lines) == _USUAL_LAST:
        print(f"These are the last {_USUAL_LAST}; --last 0 lists all.", file=sys.stderr)


def teach(options: Namespace) -> None:
    if bool(options.name) == bool(options.answer):
        raise InputError("give a name, or one of --stranger, --wrong and --undo")
    answer = Answer(options.visit, options.answer or "person", options.name)
    with People.open(options.data_dir) as people:
        if (people.folder / FLEET_KEYS).exists():
            from edgegait.fleet.operator.doors import teach_at_door
            from edgegait.fleet.operator.fleet import Fleet

            fleet = Fleet(people.folder)
            lesson = teach_at_door(fleet, fleet.broker(options.broker), people, answer)
        else:
            lesson = people.answer(answer)
        similar = people.similar(lesson.visit.id) if options.name else []
    if options.json:
        return print_json({"visit": lesson.visit, "learnt": lesson.learnt, "similar": similar})
    lines = ["These visits look alike, and have no name:"] * bool(similar)
    return print(lesson, *lines, *map(_line, similar), sep="\n")


def _line(visit: PastVisit) -> str:
    time = datetime.fromtimestamp(seconds_of(visit.time))
    why = "taught" if visit.taught else visit.reason or f"{visit.confidence:.0%}"
    if visit.likeliest:
        why += f"; {visit.likeliest.probability:.0%} {visit.likeliest.person}"
    who, way = f"{visit.person or visit.status} ({why})", visit.way or visit.direction
    return printable(f"{time:%Y-%m-%d %H:%M:%S}  {visit.id[:12]}  {visit.device}  {who}  {way}")
