"""Whether a walk is normal, and whether it is like the walker's own. Neither is a diagnosis."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.compute.runtime import shipped
from edgegait.events import Trait
from edgegait.gait.cycles import Cycle, spread_over
from edgegait.gait.period import leg_spread
from edgegait.storage.files import read_json
from edgegait.traits.bayes import Bayes
from edgegait.traits.body import Legs, fit_legs
from edgegait.traits.measures import pattern

RULE, NORMAL = "regularity.json", "normal"
_LEAST_FIT = 0.55
_LEAST_SPREAD = 430


def fitted(cycles: Sequence[Cycle]) -> list[Legs]:
    """Fit the body model to a few cycles. Only cycles that are seen from the side are used."""
    wide = [c for c in cycles if leg_spread(c.thumbnails).max() >= _LEAST_SPREAD]
    return [legs for legs in map(fit_legs, spread_over(wide)) if legs.fit >= _LEAST_FIT]


def walk_pattern(cycles: Sequence[Cycle]) -> Floats | None:
    found = [pattern(legs) for legs in fitted(cycles)]
    return np.mean(found, axis=0) if found else None


def abnormality(rule: Bayes, patterns: Floats) -> Floats:
    """The probability that each pattern is abnormal."""
    return np.asarray(
        rule.posterior(patterns) @ [not name.startswith(NORMAL) for name in rule.classes]
    )


@cache
def shipped_rule() -> Bayes:
    return read_json(shipped(RULE), Bayes)


def regularity(today: Floats, enrolled: Sequence[Floats], rule: Bayes) -> dict[str, Trait]:
    def judged(pattern: Floats, *labels: str) -> Trait:
        chance = float(abnormality(rule, pattern))
        return Trait(labels[chance > 0.5], round(chance, 2), "probability")

    traits = {"gait": judged(today, NORMAL, "abnormal")}
    if enrolled:  # The same rule is applied with the person's own walk in place of the average one.
        own = np.mean(enrolled, axis=0) - rule.means[rule.classes.index(NORMAL)]
        traits["gait_change"] = judged(today - own, "usual", "changed")
    return traits
