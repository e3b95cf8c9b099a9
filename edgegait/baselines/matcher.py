"""A paper's method as a matcher: fitted to the roster, with thresholds measured on the roster."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from contextlib import closing
from functools import cache, partial

import numpy as np
from scipy.stats import t as student

from edgegait.baselines.method import CYCLES_A_WALK, GaitMethod, Method
from edgegait.compute.arrays import Floats
from edgegait.config import USUAL_COST
from edgegait.gait.cycles import Cycle, some
from edgegait.recognition.decision import MARGIN, Calibration, Evidence
from edgegait.recognition.gallery import Scores
from edgegait.recognition.matcher import GaitMatcher, stored_cycles
from edgegait.roster.store import Roster

_FOLDS = 4
_LET_THROUGH, _FALSE_ALARMS = 0.005, 0.02
_ODDS_A_DEVIATION = 2.0  # in logs
Enrolled = Sequence[tuple[str, Floats]]  # each walk's person and rows, by person


class Fitted:
    """Some people are left out in turn to play strangers, and some walks to play their owners."""

    def __init__(self, kind: type[Method], enrolled: Enrolled) -> None:
        self.names = list(dict(enrolled))
        owners = np.array([self.names.index(name) for name, _ in enrolled])
        walks = [rows for _, rows in enrolled]
        self.method = kind.of(walks, owners)
        strangers, owned = _rehearse(kind, walks, owners)
        self._mean, self._unit = strangers.mean(), MARGIN / (strangers.std(ddof=1) + 1e-9)
        known = _bound(self._scaled(strangers), 1 - _LET_THROUGH)
        stranger = (
            min(_bound(self._scaled(owned), _FALSE_ALARMS), MARGIN) if len(owned) > 1 else -math.inf
        )
        slope = _ODDS_A_DEVIATION / MARGIN
        self._calibration = Calibration(
            None, known, 0, stranger, 0, slope, known - math.log(USUAL_COST) / slope
        )

    @classmethod
    def if_possible(cls, kind: type[Method], enrolled: Enrolled) -> Fitted | None:
        """None if too few are enrolled for anyone to play the stranger."""
        return cls(kind, enrolled) if len(dict(enrolled)) > kind.fewest_people else None

    def weigh(self, rows: Floats, *, final: bool, cost: float) -> Evidence:
        scores = self._scaled(self.method.similarity([rows])[0])
        return self._calibration.weigh(
            Scores(scores, scores, 0 * scores), self.names, final=final, cost=cost
        )

    def _scaled(self, scores: Floats) -> Floats:
        """So that a deviation of strangers' scores is the margin that a name needs."""
        return np.asarray((scores - self._mean) * self._unit)


def _rehearse(kind: type[Method], walks: list[Floats], owners: Floats) -> tuple[Floats, Floats]:
    strangers: list[float] = []
    owned: list[float] = []
    places = np.arange(len(owners)) - owners.searchsorted(owners)
    sizes, folds = np.bincount(owners)[owners], min(_FOLDS, owners[-1] + 1)
    for fold in range(folds):
        is_stranger = owners % folds == fold
        is_probe = is_stranger | ((places == fold % sizes) & (sizes > 1))
        method = kind.of([walks[i] for i in np.flatnonzero(~is_probe)], owners[~is_probe])
        best = method.similarity([walks[i] for i in np.flatnonzero(is_probe)]).max(axis=1)
        strangers += best[is_stranger[is_probe]].tolist()
        owned += best[~is_stranger[is_probe]].tolist()
    return np.array(strangers), np.array(owned)


def _bound(scores: Floats, share: float) -> float:
    """What that share of new scores will stay under. With few to go by, it lies further out."""
    reach = student.ppf(share, len(scores) - 1) * math.sqrt(1 + 1 / len(scores))
    return float(scores.mean() + reach * scores.std(ddof=1))


class PaperMatcher(GaitMatcher[Callable[[], Floats]]):
    """While `executor` fits it to a changed roster, it has no answer."""

    def __init__(
        self,
        kind: type[GaitMethod],
        roster: Roster,
        cost: float,
        environment: str,
        executor: Executor,
    ) -> None:
        self._kind, self._environment, self._executor = kind, environment, executor
        self._rows: dict[int, Floats] = {}
        self._job: Future[Fitted | None] | None = None
        super().__init__(roster, cost)

    def describe(self, cycle: Cycle) -> Callable[[], Floats]:
        """Only the cycles that are chosen in the end are worked on."""
        return cache(partial(self._kind.describe, cycle))

    def _load(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = self._executor.submit(self._fit, self._roster.vectors("", self._environment))

    def _fit(self, walks: list[tuple[int, str, bytes | None]]) -> Fitted | None:
        with closing(Roster(self._roster.folder)) as roster:
            rows = self._rows = {
                walk: (
                    self._rows[walk]
                    if walk in self._rows
                    else rows_of(self._kind, stored_cycles(roster, walk))
                )
                for walk, *_ in walks
            }
        return Fitted.if_possible(
            self._kind, [(name, rows[w]) for w, name, _ in walks if len(rows[w])]
        )

    def _weigh(self, probe: Sequence[Callable[[], Floats]], *, final: bool) -> Evidence | None:
        if not (self._job and self._job.done() and (fitted := self._job.result())):
            return None
        rows = np.array([described() for described in some(probe, CYCLES_A_WALK)])
        return fitted.weigh(rows, final=final, cost=self._cost)


def rows_of(kind: type[GaitMethod], cycles: Sequence[Cycle]) -> Floats:
    return np.array([kind.describe(cycle) for cycle in some(cycles, CYCLES_A_WALK)])
