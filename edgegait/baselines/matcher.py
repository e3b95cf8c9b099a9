"""A paper's method as a matcher: fitted to the roster, with thresholds measured on the roster."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from contextlib import closing
from functools import cache, partial
from typing import Literal

import numpy as np
from scipy.stats import t as student

from edgegait.baselines.method import CYCLES_A_WALK, GaitMethod, Method
from edgegait.compute.arrays import Floats
from edgegait.gait.cycles import Cycle, spread_over
from edgegait.recognition.decision import FALSE_ALARM_COST, Cue, log_odds_needed
from edgegait.recognition.matcher import GaitMatcher, GaitProbe, stored_walk
from edgegait.roster.store import Roster

_FOLDS = 4
_FALSE_ACCEPTS, _FALSE_ALARMS = 0.005, 0.02
_SLOPE = 2.0  # the log-likelihood ratio per standard deviation of strangers' scores
Enrolled = Sequence[tuple[str, Floats]]  # each walk's person and feature rows, grouped by person


class Fitted:
    """A method that is fitted to the roster, with thresholds from cross-validation.

    Held-out people give the impostor scores, and held-out walks of the others the genuine ones.
    """

    def __init__(self, kind: type[Method], enrolled: Enrolled) -> None:
        self.names = list(dict(enrolled))
        owners = np.array([self.names.index(name) for name, _ in enrolled])
        walks = [rows for _, rows in enrolled]
        self.method = kind.of(walks, owners)
        strangers, genuine = _cross_validate(kind, walks, owners)
        self._mean, self._deviation = strangers.mean(), strangers.std(ddof=1) + 1e-9
        self._known = _prediction_bound(self._scaled(strangers), 1 - _FALSE_ACCEPTS)
        self._stranger = -math.inf
        if len(genuine) > 1:
            self._stranger = min(
                _prediction_bound(self._scaled(genuine), _FALSE_ALARMS), 1, self._known - 1
            )

    @classmethod
    def if_possible(cls, kind: type[Method], enrolled: Enrolled) -> Fitted | None:
        """Fit the method, or return None if too few people are enrolled to hold one out."""
        return cls(kind, enrolled) if len(dict(enrolled)) > kind.fewest_people else None

    def cue(self, rows: Floats, kind: Literal["gait", "face"] = "gait") -> Cue:
        """Log-likelihood ratios, set so that the default costs decide at the two thresholds."""
        scores = self._scaled(self.method.similarity([rows])[0])
        naming = log_odds_needed(len(self.names))
        ratios = naming + _SLOPE * (scores - self._known)
        if scores.max() >= self._stranger:  # Nobody is called a stranger above this threshold.
            ratios[scores.argmax()] = max(ratios.max(), math.log(len(ratios) / 2))
        else:
            ratios = np.minimum(
                ratios, -math.log(FALSE_ALARM_COST) - _SLOPE * (self._stranger - scores)
            )
        return Cue(kind, self.names, ratios)

    def _scaled(self, scores: Floats) -> Floats:
        """Z-normalise scores by the mean and deviation of strangers' scores."""
        return np.asarray((scores - self._mean) / self._deviation)


def _cross_validate(
    kind: type[Method], walks: list[Floats], owners: Floats
) -> tuple[Floats, Floats]:
    strangers: list[float] = []
    genuine: list[float] = []
    places = np.arange(len(owners)) - owners.searchsorted(owners)
    sizes, folds = np.bincount(owners)[owners], min(_FOLDS, owners[-1] + 1)
    for fold in range(folds):
        is_stranger = owners % folds == fold
        is_probe = is_stranger | ((places == fold % sizes) & (sizes > 1))
        method = kind.of([walks[i] for i in np.flatnonzero(~is_probe)], owners[~is_probe])
        best = method.similarity([walks[i] for i in np.flatnonzero(is_probe)]).max(axis=1)
        strangers += best[is_stranger[is_probe]].tolist()
        genuine += best[~is_stranger[is_probe]].tolist()
    return np.array(strangers), np.array(genuine)


def _prediction_bound(scores: Floats, share: float) -> float:
    """The value that `share` of new scores will stay under, by Student's t.

    The fewer the scores, the further it lies from their mean.
    """
    reach = student.ppf(share, len(scores) - 1) * math.sqrt(1 + 1 / len(scores))
    return float(scores.mean() + reach * scores.std(ddof=1))


class PaperMatcher(GaitMatcher[Callable[[], Floats]]):
    """A matcher that gives no answer while `executor` is fitting it to a changed roster."""

    def __init__(
        self, kind: type[GaitMethod], roster: Roster, environment: str, executor: Executor
    ) -> None:
        self._kind, self._environment, self._executor = kind, environment, executor
        self._rows: dict[int, Floats] = {}
        self._job: Future[Fitted | None] | None = None
        super().__init__(roster)

    def describe(self, cycle: Cycle) -> Callable[[], Floats]:
        """Defer the feature extraction, so that it runs only for the cycles that are chosen."""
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
                    else rows_of(
                        self._kind, found.cycles() if (found := stored_walk(roster, walk)) else []
                    )
                )
                for walk, *_ in walks
            }
        return Fitted.if_possible(
            self._kind, [(name, rows[w]) for w, name, _ in walks if len(rows[w])]
        )

    def _weigh(self, probe: GaitProbe) -> Cue | None:
        if not (self._job and self._job.done() and (fitted := self._job.result())):
            return None
        rows = np.array([described() for described in spread_over(probe.features, CYCLES_A_WALK)])
        return fitted.cue(rows)


def rows_of(kind: type[GaitMethod], cycles: Sequence[Cycle]) -> Floats:
    return np.array([kind.describe(cycle) for cycle in spread_over(cycles, CYCLES_A_WALK)])
