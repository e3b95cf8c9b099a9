"""What a door learns from its passers-by. It keeps sums over their walks, and no single walk."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from edgegait.compute.arrays import Floats, unit
from edgegait.gait.embedding import PER_STRIP, STRIPS, Embedding
from edgegait.vision import fingerprint

FEWEST_WALKS = 5  # A sum over fewer says too much about one person to be saved.
_MEMORY = 100  # walks, after which the oldest fade
_MOST_PEOPLE = 15
_VIEWS = 3  # such as by day, by night, and before the camera was moved
_FRAMING_REACH = 0.4
_STEADY, _MOVED_COSINE = 0.5, 0.45


@dataclass
class Pool:
    """The passers-by of one camera view."""

    mean: Floats = field(default_factory=lambda: np.zeros(STRIPS * PER_STRIP, np.float32))
    moments: Floats = field(default_factory=lambda: np.zeros(3, np.float32))  # of similarities
    framing: Floats = field(default_factory=lambda: np.zeros(2, np.float32))
    weight: float = 0
    walks: int = 0
    scene: Floats = field(default_factory=lambda: np.zeros(fingerprint.SIZE, np.float32))
    scene_power: float = 0  # the mean squared length of the fingerprints whose mean is `scene`

    def add(self, walk: Embedding, moments: Floats, weight: float) -> None:
        self.weight, self.walks = min(self.weight + weight, _MEMORY), self.walks + 1
        step, scene = np.float32(weight / self.weight), walk["scene"]
        self.mean = self.mean + (walk["vector"] - self.mean) * step
        self.moments = self.moments + (moments - self.moments) * step
        self.framing = self.framing + (_framing(walk) - self.framing) * step
        share = 1 / min(self.walks, _MEMORY)
        self.scene = self.scene + (scene - self.scene) * np.float32(share)
        self.scene_power += (float(scene @ scene) - self.scene_power) * share

    @property
    def is_anonymous(self) -> bool:
        """It sums several walks, of which none makes up more than half."""
        return self.walks >= FEWEST_WALKS and self.weight >= 2

    def people(self, roster_mean: Floats) -> float:
        """How many different people the mean is worth.

        What it shares with the enrolled people comes from the camera. What is left shrinks with
        the number of people, so one frequent caller, or another camera's walks, count for little.
        """
        shared = max(float(self.mean @ roster_mean), 0)
        left = max(float(self.mean @ self.mean) - shared, 1e-6)
        return min((1 - shared) / left, self.weight, _MOST_PEOPLE)

    def relevance(self, walk: Embedding) -> float:
        """Those who cross the street say little about those who come up the path."""
        return float(np.exp(-np.square((_framing(walk) - self.framing) / _FRAMING_REACH).sum()))

    def is_elsewhere(self, scene: Floats) -> bool:
        """Only a camera that has held still can be seen to have moved."""
        is_steady = (
            self.walks >= FEWEST_WALKS and self.scene @ self.scene > _STEADY * self.scene_power
        )
        return bool(is_steady and unit(self.scene) @ unit(scene) < _MOVED_COSINE)


@dataclass
class Site:
    pools: list[Pool] = field(default_factory=list)  # the latest first

    def pool(self, scene: Floats) -> Pool:
        """The pool of this view, or an empty one."""
        return next((pool for pool in self.pools if not pool.is_elsewhere(scene)), None) or Pool()

    def learn(self, walk: Embedding, moments: Floats, stranger: float) -> bool:
        """Residents make most visits, so a walk counts by how surely it is a `stranger`'s.

        No doubtful walk is left out, or a door would never learn that it has look-alikes.
        """
        if stranger <= 0 or not np.isfinite(walk["scene"]).all():
            return False
        pool = self.pool(walk["scene"])
        pool.add(walk, moments, stranger)
        self.pools = [pool, *(other for other in self.pools if other is not pool)][:_VIEWS]
        return True


def _framing(walk: Embedding) -> Floats:
    """How side-on the walk was seen, and the log of how large."""
    return np.array([walk["side_on"], np.log(walk["place"][2])])
