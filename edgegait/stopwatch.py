"""Times the pipeline's stages from outside, so that they carry no timing code themselves."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from edgegait.face.lookout import Lookout
from edgegait.matchers.network import GaitModel
from edgegait.matchers.panel import Panel
from edgegait.pipeline import Pipeline
from edgegait.vision.background import Background
from edgegait.vision.refiner import Refiner
from edgegait.vision.shapes import Shapes
from edgegait.vision.tracker import Tracker
from edgegait.visits.passage import Passage

_STAGES: dict[str, list[tuple[type, str]]] = {
    "background": [(Background, "changes"), (Background, "learn")],
    "masks": [(Refiner, "outline")],
    "shapes": [(Shapes, "kind")],
    "tracks": [(Tracker, "update")],
    "cycles": [(Passage, "observe"), (Passage, "finish")],
    "gait network": [(GaitModel, "read")],
    "faces": [(Lookout, "look")],
    "matching": [(Panel, "weigh"), (Panel, "verdict")],
    "traits": [(Pipeline, "_traits")],
}


class Stopwatch(ExitStack):
    def __enter__(self) -> Stopwatch:
        self.stages_ms = dict.fromkeys(_STAGES, 0.0)
        for stage, methods in _STAGES.items():
            for owner, name in methods:
                self.callback(setattr, owner, name, method := getattr(owner, name))
                setattr(owner, name, self._timed(stage, method))
        return self

    def _timed(self, stage: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*given: Any, **named: Any) -> Any:
            start = time.perf_counter()
            result = method(*given, **named)
            self.stages_ms[stage] += 1000 * (time.perf_counter() - start)
            return result

        return timed
