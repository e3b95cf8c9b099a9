"""How the board and its camera are doing."""

from __future__ import annotations

import time
from collections import Counter, deque
from pathlib import Path

import cv2
import numpy as np

from edgegait.compute.arrays import Floats, Image
from edgegait.events import Reason, Visit

_TEMPERATURE = Path("/sys/class/thermal/thermal_zone0/temp")
_PLATFORM = Path("/sys/devices/platform")
_THROTTLED = "soc*/soc*:firmware/get_throttled"  # soc on a Pi 4, and soc@107c000000 on a Pi 5
_GLANCE_S = 10
_PERSISTENT_GLANCES = 6
_RECENT_VISITS = 20


def temperature_c() -> float | None:
    milli = _number(_TEMPERATURE, 10)
    return None if milli is None else round(milli / 1000, 1)


def is_throttled() -> bool | None:
    flags = next((_number(path, 16) for path in _PLATFORM.glob(_THROTTLED)), None)
    return None if flags is None else bool(flags & 0xF)


def _number(path: Path, base: int) -> int | None:
    try:
        return int(path.read_text(), base)
    except (OSError, ValueError):
        return None


class Health:
    """Notices a camera that is covered or has moved, and visits that keep failing."""

    def __init__(self) -> None:
        self._usual: Floats | None = None  # where the view's edges are
        self._glanced_at = -float("inf")
        self._faults: deque[str | None] = deque([None], maxlen=_PERSISTENT_GLANCES)
        self._reasons: deque[Reason | None] = deque(maxlen=_RECENT_VISITS)

    def see(self, frame: Image) -> None:
        if time.monotonic() - self._glanced_at >= _GLANCE_S:
            self._glanced_at = time.monotonic()
            self._faults.append(self.fault_in(frame))

    def note(self, visit: Visit) -> None:
        if visit.phase == "ended" and visit.reason != "nobody enrolled":
            self._reasons.append(visit.reason)

    @property
    def undetermined(self) -> dict[Reason, int]:
        return dict(Counter(reason for reason in self._reasons if reason))

    @property
    def problem(self) -> str | None:
        if all(self._faults):
            return self._faults[-1]
        failing = sum(self.undetermined.values()) > 0.6 * _RECENT_VISITS
        return "most visits are undetermined" if failing else None

    def fault_in(self, frame: Image) -> str | None:
        small = cv2.resize(cv2.extractChannel(frame, 1), (40, 30), interpolation=cv2.INTER_AREA)
        edges = (
            cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((2, 2))).astype(np.float32).ravel()
        )
        if np.quantile(edges, 0.98) < 5:
            return "camera covered or dark"
        edges = (edges - edges.mean()) / (edges.std() + 1e-6)
        usual = edges if self._usual is None else self._usual
        moved = edges @ usual < 0.35 * np.linalg.norm(edges) * np.linalg.norm(usual)
        # The light may change in minutes; a new view takes an hour or two to become the usual one.
        self._usual = usual + (edges - usual) * (0.0005 if moved else 0.05)
        return "camera moved" if moved else None
