"""What the pipeline reports."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timezone
from typing import Literal

Status = Literal["known", "stranger", "undetermined"]
Direction = Literal["approaching", "leaving", "passing", "unknown"]
Reason = Literal[
    "too few steps",
    "feet out of view",
    "head out of view",
    "too small",
    "too dark",
    "changing light",
    "too few frames",
    "overlapping",
    "outline unclear",
    "too close to call",
    "door still learning",
    "face and gait disagree",
    "face unclear",
    "roster incomplete",
    "nobody enrolled",
]
SCOPE_OF = {
    "gait": "health",
    "gait_change": "health",
    "complexion": "appearance",
    "hair": "appearance",
}
CUSTOM = "custom:"  # begins the name of a trait that was learnt from people's own answers


@dataclass(frozen=True)
class Trait:
    label: str
    value: float
    unit: str

    @classmethod
    def graded(
        cls, value: float, unit: str, labels: str, low: float, high: float, digits: int = 2
    ) -> Trait:
        """`labels` holds three words: for values below, between and above the limits."""
        return cls(
            labels.split()[int(value >= low) + int(value > high)], round(float(value), digits), unit
        )


@dataclass(frozen=True)
class Likeliest:
    """Who an undetermined visitor probably is."""

    person: str
    probability: float


def scope_of(trait: str) -> str | None:
    """The consent that a trait needs."""
    return "custom" if trait.startswith(CUSTOM) else SCOPE_OF.get(trait)


@dataclass(frozen=True, kw_only=True)
class Visit:
    """One message about one person's passing; docs/messages.md describes each field."""

    schema: int = 1
    id: str
    device: str
    phase: Literal["decided", "ended"]
    status: Status
    person: str | None = None
    confidence: float = 0.0
    evidence: list[str] = field(default_factory=list)
    reason: Reason | None = None
    likeliest: Likeliest | None = None
    direction: Direction = "unknown"
    time: str | None = None  # the pipeline has no wall clock: see `stamped`
    start_s: float
    end_s: float
    delayed: bool = False
    traits: dict[str, Trait] = field(default_factory=dict)

    def __str__(self) -> str:
        answer: str = self.reason or f"{self.confidence:.0%}"
        if self.likeliest:
            answer += f"; {self.likeliest.probability:.0%} {self.likeliest.person}"
        facts = [
            f"{self.start_s:.1f}-{self.end_s:.1f} s",
            f"{self.person or self.status} ({answer})",
            self.direction,
        ]
        return "  ".join(facts + [f"{name} {trait.label}" for name, trait in self.traits.items()])

    def stamped(self) -> Visit:
        now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
        return replace(self, time=now.replace("+00:00", "Z"))

    def to_json(self, **extra: str) -> str:
        return json.dumps(asdict(self) | extra)
