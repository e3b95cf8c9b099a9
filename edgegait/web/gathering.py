"""The walks that one browser gathers for a walk test, a calibration or an enrolment."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from statistics import median

from edgegait.config import Settings
from edgegait.people.advice import advice
from edgegait.tracking.visits import OpenVisit
from edgegait.traits.physique import physique
from edgegait.vision.camera import Pinhole

_MOST_WALKS = 12
_LONGEST_S, _QUIET_S = 600, 15
_FULL = f"That is {_MOST_WALKS} walks, and no more are taken. Finish, or remove one."


@dataclass
class Gathering:
    task: str
    browser: str
    name: str | None
    walks: list[tuple[OpenVisit, str, bool]] = field(default_factory=list)  # remark, and if good
    count: int = 0
    began: float = field(default_factory=time.monotonic)
    seen_at: float = field(default_factory=time.monotonic)  # when anyone was last in view

    @property
    def is_over(self) -> bool:
        return time.monotonic() - self.began > _LONGEST_S

    def add(self, visit: OpenVisit, settings: Settings) -> None:
        """A walk test goes on with its latest walks. The other tasks keep their first."""
        if self.task == "test" or len(self.walks) < _MOST_WALKS:
            self.count += 1
            faults = advice(visit.tracklet) if visit.tracklet else ["Only a face was seen."]
            remark = " ".join(faults) or f"A good walk{_in_metres(visit, settings)}."
            walk = visit, f"Walk {self.count}: {remark}", not faults
            self.walks = [*self.walks, walk][-_MOST_WALKS:]

    def summary(self, browser: str, why_nobody: str) -> dict[str, object]:
        hint = why_nobody if time.monotonic() - self.seen_at > _QUIET_S else None
        return {
            "task": self.task,
            "name": self.name,
            "is_ours": browser == self.browser,
            "walks": [{"id": v.id, "remark": said, "is_good": ok} for v, said, ok in self.walks],
            "hint": _FULL if self.task != "test" and len(self.walks) >= _MOST_WALKS else hint,
        }


def _in_metres(visit: OpenVisit, settings: Settings) -> str:
    """What a calibrated camera makes of the walker, so that the installer can check it."""
    tracklet = visit.tracklet
    if not (
        tracklet and tracklet.periods and (camera := Pinhole.calibrated(settings, tracklet.view))
    ):
        return ""
    traits = physique(tracklet.walk(), median(tracklet.periods) / 1000, camera)
    if "height" not in traits:
        return ", but the calibration gives no likely height for it"
    return f": {traits['height'].value:.2f} m tall, at {traits['pace'].value:.1f} m/s"
