"""The roster's embeddings of one kind."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from edgegait.compute.arrays import Floats, Integers


@dataclass(frozen=True)
class Gallery:
    names: Sequence[str]
    owners: Integers  # for each row, its person's index in `names`, in rising order
    rows: Floats

    @classmethod
    def of(
        cls, stored: Sequence[tuple[str, bytes]], packed: DTypeLike, unpacked: DTypeLike
    ) -> Gallery | None:
        """Takes (name, embedding) pairs, with each person's together."""
        if not stored:
            return None
        index = {name: place for place, name in enumerate(dict(stored))}
        rows = np.frombuffer(b"".join(row for _, row in stored), packed).astype(unpacked)
        owners = np.array([index[name] for name, _ in stored])
        return cls(list(index), owners, rows if rows.dtype.names else rows.reshape(len(stored), -1))

    @cached_property
    def firsts(self) -> Integers:
        """The index of each person's first row."""
        return np.flatnonzero(np.diff(self.owners, prepend=-1))

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.owners)

    def best(self, scores: Floats) -> Floats:
        """Each person's highest score, given one for each row."""
        return np.maximum.reduceat(scores, self.firsts)

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.firsts)

    def only(self, people: Integers) -> Gallery:
        """`people` are indices in rising order."""
        if len(people) == len(self.names):
            return self
        ends = np.append(self.firsts, len(self.rows))
        rows = np.concatenate([np.arange(ends[p], ends[p + 1]) for p in people])
        return Gallery(
            [self.names[p] for p in people], people.searchsorted(self.owners[rows]), self.rows[rows]
        )
