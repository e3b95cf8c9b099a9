"""Cadence and pace."""

from __future__ import annotations

from statistics import median

from edgegait.events import Trait
from edgegait.visits.passage import Passage

_CADENCES = (95, 125)  # steps a minute between slow, normal and fast
_SPEEDS = (0.6, 0.95)  # body heights a second: 1.0 and 1.6 m/s for someone of 1.7 m


def tempo(passage: Passage) -> dict[str, Trait]:
    if not passage.periods:
        return {}
    cadence = _trait(120_000 / median(passage.periods), _CADENCES, "steps/min", 1)
    speed = _speed_across(passage)
    # Without a calibrated camera, only the steps tell the pace of someone who comes nearer.
    pace = _trait(speed, _SPEEDS, "heights/s", 2) if speed else cadence
    return {"cadence": cadence, "pace": pace}


def _speed_across(passage: Passage) -> float | None:
    """Body heights a second, if the walk keeps its distance from the camera."""
    walk = passage.walk()
    lag = min(len(walk.times) // 2, 15)
    if passage.course.direction() != "passing" or not lag:
        return None
    sightings = list(zip(walk.times, walk.boxes, strict=True))
    return median(
        1000 * abs(b.left + b.right - a.left - a.right) / ((a.height + b.height) * (later - ms))
        for (ms, a), (later, b) in zip(sightings, sightings[lag:], strict=False)
    )


def _trait(value: float, limits: tuple[float, float], unit: str, digits: int) -> Trait:
    label = "slow" if value < limits[0] else "fast" if value > limits[1] else "normal"
    return Trait(label, round(value, digits), unit)
