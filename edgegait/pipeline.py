"""Frames in, visits out. There is no thread, socket or wall clock in here."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from edgegait.arrays import Floats, Image
from edgegait.config import Settings, data_folder
from edgegait.events import Visit
from edgegait.matchers.decision import Verdict
from edgegait.matchers.gallery import merged
from edgegait.matchers.matcher import NetworkMatcher
from edgegait.matchers.network import GaitModel
from edgegait.roster.store import Roster
from edgegait.traits.tempo import tempo
from edgegait.visits.observer import Observer, Progress
from edgegait.visits.passage import Passage

_MOST_CYCLES = 40


@dataclass
class _Case:
    signatures: list[Floats] = field(default_factory=list)
    decided: Verdict | None = None


class Pipeline:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self.settings, self.observer = settings, Observer(settings)
        self._roster = Roster(folder)
        self.model = GaitModel.load(settings.model, folder)
        self.on_passage: Callable[[Passage], None] | None = None  # given each person's, as it ends
        self._matcher = NetworkMatcher(self.model, self._roster)
        self._cases: dict[Passage, _Case] = {}

    @classmethod
    def open(cls, data_dir: str | os.PathLike[str] | None = None) -> Pipeline:
        """With that folder's settings and roster."""
        folder = data_folder(data_dir)
        return cls(folder, Settings.load(folder))

    def process(self, frame: Image, seconds: float, detail: Image | None = None) -> list[Visit]:
        """Take a BGR or grey uint8 frame and its time. Neither array is kept or changed.

        `detail` is the same frame at full size; gait makes no use of it.
        """
        return self._visits(self.observer.process(frame, seconds))

    def finish(self) -> list[Visit]:
        """End the visits under way. The next frame may come from another source."""
        return self._visits(self.observer.finish())

    @property
    def occupied(self) -> bool:
        return any(track.is_person for track in self.observer.passages)

    def close(self) -> None:
        self._roster.close()

    def _visits(self, news: list[Progress]) -> list[Visit]:
        return [visit for progress in news if (visit := self._weigh(progress))]

    def _weigh(self, progress: Progress) -> Visit | None:
        passage = progress.passage
        case = self._cases.setdefault(passage, _Case())
        case.signatures += map(self.model.describe, progress.cycles)
        del case.signatures[:-_MOST_CYCLES]
        if progress.ended:
            del self._cases[passage]
            if self.on_passage and passage.track.is_person:
                self.on_passage(passage)
        if not (progress.ended if case.decided else passage.track.is_person):
            return None
        if case.signatures:
            verdict = self._matcher.judge(merged(case.signatures), final=progress.ended)
        else:
            verdict = Verdict("undetermined", reason=passage.obstacle())
        if progress.ended:
            return self._visit(passage, "ended", verdict, bool(case.signatures))
        if verdict.status == "undetermined":
            return None
        case.decided = verdict
        return self._visit(passage, "decided", verdict, True)

    def _visit(
        self, passage: Passage, phase: Literal["decided", "ended"], verdict: Verdict, walked: bool
    ) -> Visit:
        return Visit(
            id=passage.id,
            device=self.settings.device,
            phase=phase,
            status=verdict.status,
            person=verdict.person,
            confidence=round(verdict.confidence, 3),
            evidence=["gait"] if walked else [],
            reason=verdict.reason,
            direction=passage.course.direction(),
            start_s=passage.track.first_ms / 1000,
            end_s=passage.track.last_ms / 1000,
            traits=tempo(passage),
        )
