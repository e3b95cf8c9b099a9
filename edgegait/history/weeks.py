"""A person's walking by week, and whether it has changed for good. It is no diagnosis."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from datetime import date, timedelta
from statistics import median, mode

from edgegait.history.records import Stride

_LEAST_CHANGE = {"pace": 0.08, "cadence": 0.04, "symmetry": 0.1}  # as shares of the earlier level
_FEWEST_WALKS, _FEWEST_WEEKS, _LASTING_WEEKS, _COMPARED_WEEKS = 3, 5, 2, 26
_STANDARD_ERRORS = 3
# A median's standard error, in median absolute deviations of normally spread values.
_ERROR_PER_DEVIATION = 1.253 * 1.483


@dataclass(frozen=True)
class Week:
    """Each measure is the median over the week's walks that gave it."""

    monday: str
    walks: int
    pace: float | None
    cadence: float | None
    symmetry: float | None


@dataclass(frozen=True)
class Walking:
    person: str
    pace_unit: str | None
    weeks: list[Week]
    changes: dict[str, float]  # by measure, as a share of its earlier level

    def table(self) -> list[Sequence[object]]:
        headings = ["person", *(field.name for field in fields(Week)), "pace_unit"]
        return [headings, *([self.person, *astuple(week), self.pace_unit] for week in self.weeks)]


def walking(person: str, strides: Sequence[Stride]) -> Walking:
    """Paces in different units cannot be compared, so only the commonest unit is used."""
    unit = mode([stride.unit for stride in strides if stride.unit] or [None])
    by_week = defaultdict(list)
    for stride in sorted(strides, key=lambda stride: stride.at):
        day = date.fromtimestamp(stride.at)
        comparable = stride if stride.unit == unit else stride._replace(pace=None)
        by_week[(day - timedelta(day.weekday())).isoformat()].append(comparable)
    values = {
        measure: [
            [value for stride in week if (value := getattr(stride, measure))]
            for week in by_week.values()
        ]
        for measure in _LEAST_CHANGE
    }
    weeks = [
        Week(monday, len(week), **{key: _middle(values[key][index]) for key in values})
        for index, (monday, week) in enumerate(by_week.items())
    ]
    changes = {key: _lasting_change(values[key], _LEAST_CHANGE[key]) for key in values}
    return Walking(person, unit, weeks, {key: share for key, share in changes.items() if share})


def _middle(values: list[float]) -> float | None:
    return round(median(values), 2) if values else None


def _lasting_change(weeks: list[list[float]], least: float) -> float | None:
    """The last weeks must differ from the first third beyond chance, and each by half `least`."""
    weeks = [week for week in weeks[-_COMPARED_WEEKS:] if len(week) >= _FEWEST_WALKS]
    if len(weeks) < _FEWEST_WEEKS:
        return None
    earlier = [value for week in weeks[: round(len(weeks) / 3)] for value in week]
    later = [value for week in weeks[-_LASTING_WEEKS:] for value in week]
    level, shift = median(earlier), median(later) - median(earlier)
    deviation = median(abs(value - median(part)) for part in (earlier, later) for value in part)
    error = _ERROR_PER_DEVIATION * deviation * math.sqrt(1 / len(earlier) + 1 / len(later))
    lasts = abs(shift) >= least * level and all(
        math.copysign(2, shift) * (median(week) - level) >= least * level
        for week in weeks[-_LASTING_WEEKS:]
    )
    return round(shift / level, 3) if lasts and abs(shift) > _STANDARD_ERRORS * error else None
