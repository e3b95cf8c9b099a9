"""Times the stages of the pipeline, which reports the end of each one."""

from __future__ import annotations

import time
from collections import defaultdict


def untimed(stage: str) -> None:
    """Stands in for `Stopwatch.lap` when nobody is measuring."""


class Stopwatch:
    def __init__(self) -> None:
        self.stages_ms: dict[str, float] = defaultdict(float)
        self.start()

    def start(self) -> None:
        self._last = time.perf_counter()

    def lap(self, stage: str) -> None:
        """Add the time since the last lap, or since `start`, to this stage."""
        last, self._last = self._last, time.perf_counter()
        self.stages_ms[stage] += 1000 * (self._last - last)
