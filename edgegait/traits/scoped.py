"""The traits that need consent. They are never computed for anyone who has not given it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.errors import InputError
from edgegait.events import CUSTOM, Trait
from edgegait.gait.walk import Walk
from edgegait.roster.store import Roster
from edgegait.traits.custom import Memory, style
from edgegait.traits.regularity import regularity, shipped_rule, walk_pattern

_OWN_WALKS, _STYLE_WALKS = 3, 10


def enrolled_style(roster: Roster, name: str) -> Floats | None:
    walks = (Walk.unpack(packed).cycles() for packed in roster.enrolled_masks(name, _STYLE_WALKS))
    styles = [style(cycles) for cycles in walks if cycles]
    return np.mean(styles, axis=0) if styles else None


class ScopedTraits:
    def __init__(self, roster: Roster) -> None:
        self._roster = roster
        self._own = lru_cache(64)(self._own_patterns)
        self._memories = lru_cache(1)(self._remembered)

    def of(
        self, name: str, walk: Walk | None, tones: Callable[[], dict[str, Trait]]
    ) -> dict[str, Trait]:
        scopes, revision = self._roster.scopes(name), self._roster.revision()
        traits = tones() if "appearance" in scopes else {}
        cycles = walk.cycles() if walk and scopes & {"health", "custom"} else []
        if (
            "health" in scopes
            and walk
            and walk.is_side_on
            and (today := walk_pattern(cycles)) is not None
        ):
            traits |= regularity(today, self._own(name, revision), shipped_rule())
        if "custom" in scopes and cycles:
            todays = style(cycles)
            recalled = {q: m.recall(todays) for q, m in self._memories(revision).items()}
            traits |= {CUSTOM + question: trait for question, trait in recalled.items() if trait}
        return traits

    def _own_patterns(self, name: str, _revision: object) -> list[Floats]:
        walks = map(Walk.unpack, self._roster.enrolled_masks(name, _OWN_WALKS))
        patterns = (walk_pattern(walk.cycles()) for walk in walks if walk.is_side_on)
        return [pattern for pattern in patterns if pattern is not None]

    def _remembered(self, _revision: object) -> dict[str, Memory]:
        """Rebuild the memories from the roster, so that nothing of a forgotten person remains."""
        examples = defaultdict(list)
        for question, name, answer in self._roster.answers():
            if (found := enrolled_style(self._roster, name)) is not None:
                examples[question].append((found, answer))
        memories = {}
        for question, pairs in examples.items():
            with suppress(InputError):  # Too few of the people who answered are left.
                memories[question] = Memory(np.array([p[0] for p in pairs]), [p[1] for p in pairs])
        return memories
