"""Review in a fleet. The walk and the picture stay at their door, so the door is asked."""

from __future__ import annotations

from edgegait.errors import InputError
from edgegait.fleet import protocol
from edgegait.fleet.operator import console
from edgegait.fleet.operator.fleet import Fleet
from edgegait.mqtt.broker import Broker
from edgegait.people.api import People
from edgegait.people.teaching import Answer, Lesson, relabel


def teach_at_door(fleet: Fleet, broker: Broker, people: People, answer: Answer) -> Lesson:
    visit = people.past.visit(answer.visit)
    order = protocol.Teach(Answer(visit.id, answer.answer, answer.person))
    reply = console.command(fleet, broker, fleet.board_of(visit.device), order)
    relabel(people.roster, people.past, visit.id, answer)
    learnt: list[str] = [kind for kind in ("walk", "face") if kind in reply.text.split()]
    return Lesson(people.past.visit(visit.id), learnt)


def picture_from_door(fleet: Fleet, broker: Broker, device: str, visit: str) -> bytes:
    if not (seal := fleet.seal(board := fleet.board_of(device))):
        raise InputError(f"{board} has no key of its own; see `fleet add-door`")
    reply = console.command(fleet, broker, board, protocol.Picture(visit))
    return seal.open(str(reply.id), reply.sealed or b"", bytes)
