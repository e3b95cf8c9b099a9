"""The JSON that a door publishes beside its visits; docs/messages.md describes the fields."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from edgegait import __version__
from edgegait.events import Direction, Reason, Status, Trait
from edgegait.history.records import Way

LONGEST_SUMMARY = 255


class Stats(Struct, kw_only=True):
    schema: int = 1
    version: str
    runtime: str
    fps: float
    frames_dropped: int
    frame_ms: float
    delivery_ms: float | None
    outbox: int
    outbox_dropped: int
    temperature_c: float | None
    throttled: bool | None
    problem: str | None
    undetermined: dict[Reason, int]
    review_hours: float = 0


class Update(Struct):
    """Home Assistant drops the whole message if it has another key, or a null."""

    installed_version: str = "0"
    latest_version: str = "0"
    release_summary: Annotated[str, Meta(max_length=LONGEST_SUMMARY)] = ""
    in_progress: bool = False
    title: str = field(default_factory=lambda: f"edgegait {__version__}")


class Event(Struct):
    event_type: Status
    visit: str
    person: str | None
    confidence: float
    reason: Reason | None
    direction: Direction
    traits: dict[str, Trait]
    way: Way | None = None
    groups: list[str] = []


class Question(Struct):
    visit: str
    device: str
    likeliest: str | None
    event_type: Literal["question"] = "question"


class Taught(Struct):
    visit: str | None
    ok: bool
    text: str


class State(Struct):
    occupied: bool
    last_person: str | None
    seen: dict[str, str]
    muted: bool
    paused: bool = False
