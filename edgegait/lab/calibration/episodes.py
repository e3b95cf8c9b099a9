"""An episode enrols some of a door's people, lets others pass, and then plays everybody."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from edgegait.compute.arrays import Floats, Integers, unit
from edgegait.gait.embedding import PER_STRIP, STRIPS, Embedding
from edgegait.lab.calibration.doors import Door
from edgegait.recognition.body import compare_bodies
from edgegait.recognition.cohort import Cohort
from edgegait.recognition.gallery import Gallery
from edgegait.recognition.similarity import GaitComparer
from edgegait.recognition.site import Pool

_ROSTERS = (1, 1, 1, 2, 3, 4, 5, 8, 12)
_PROBES = 6  # of residents, and twice as many of strangers
# How far an episode may move vectors, as a share of their length.
_MOST_CROWDING, _MOST_SHIFT, _MOST_NOISE, _MOST_DRIFT = 0.45, 0.63, 0.25, 0.95
_MOST_BY_WAY = 1.8  # the shift between the two ways of walking, against the shared one
_DISGUISED = 0.18  # the share of outfits that hide a person almost wholly
_HURRIED = 0.3  # the share of walks at an unusual pace
_SHOES, _MASK_NOISE = 0.008, 0.005  # the usual spreads of the log of one person's height
_UNUSUAL, _UNUSUAL_BY = 0.1, 4  # This share of outfits and of masks spread so many times as far.
_FAR_OFF = 0.03  # the share of walks that mean nothing, as after a move that the background hid


class Pairs(NamedTuple):
    """Comparisons of a probe with one enrolled person each."""

    features: Floats
    is_same: Floats

    @classmethod
    def of(cls, parts: Iterable[Pairs]) -> Pairs:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def episode(door: Door, cohort: Cohort, rng: np.random.Generator) -> Iterator[tuple[Pairs, Pairs]]:
    """For each probe, the pairs of the gait cue and of the body cue."""
    walks = _on_real_days(door, rng)
    walks["vector"] = _unfamiliar(walks["vector"], door.camera, rng)
    people = rng.permutation(np.unique(door.person[door.camera == 0]))
    residents = np.sort(people[: min(rng.choice(_ROSTERS), len(people) // 2)])
    rows = np.concatenate(list(_enrolled(door, residents, rng)))
    owners = residents.searchsorted(door.person[rows])
    gallery = Gallery(residents.astype(str).tolist(), owners, walks[rows])
    comparer = GaitComparer(gallery, cohort)

    is_free, is_resident = ~np.isin(np.arange(len(walks)), rows), np.isin(door.person, residents)
    pool = Pool()
    for row, weight in _passers_by(door, is_free, is_resident, rng):
        pool.add(walks[row], comparer.moments(walks[row], pool), weight)
        is_free[row] = False

    # A resident is as likely to come in clothes that are enrolled as in others.
    outfits = door.person * 1000 + door.day
    is_worn = np.isin(outfits, outfits[rows])
    is_free &= (door.camera == 0) | (rng.random() < 0.5)
    groups = (
        (is_resident & is_worn, _PROBES // 2),
        (is_resident & ~is_worn, _PROBES // 2),
        (~is_resident, 2 * _PROBES),
    )
    for group, count in groups:
        for row in rng.permutation(np.flatnonzero(group & is_free))[:count]:
            people, shortlist, features, *_ = comparer.compare(walks[row], pool)
            is_same = residents[people] == door.person[row]
            has_walk, bodies = compare_bodies(walks[row], shortlist)
            yield Pairs(features, is_same), Pairs(bodies, is_same[has_walk])


def _enrolled(door: Door, residents: Integers, rng: np.random.Generator) -> Iterator[Integers]:
    """Most households enrol a few walks on one day, and some have several outfits."""
    days = 1 if rng.random() < 0.5 else rng.integers(2, 7)
    walks_a_day, has_two_cameras = rng.choice([1, 2, 2, 4, 4]), rng.random() < 0.25
    for person in residents:
        own = rng.permutation(
            np.flatnonzero((door.person == person) & ((door.camera == 0) | has_two_cameras))
        )
        for day in list(dict.fromkeys(door.day[own]))[:days]:
            yield own[door.day[own] == day][:walks_a_day]


def _passers_by(
    door: Door, is_free: Floats, is_resident: Floats, rng: np.random.Generator
) -> Iterator[tuple[int, float]]:
    """None, or a few callers of whom some come often, and residents who went unrecognised."""
    if rng.random() < 0.4:
        return
    camera = int(rng.random() < 0.15)  # The camera may have been moved since.
    callers = rng.permutation(np.unique(door.person[~is_resident]))[: rng.integers(1, 13)]
    is_there = is_free & (door.camera == camera)
    for rank, person in enumerate(callers, 1):
        for row in rng.permutation(np.flatnonzero(is_there & (door.person == person)))[
            : 1 + 6 // rank
        ]:
            yield row, rng.uniform(0.2, 1)
    for row in np.flatnonzero(is_there & is_resident & (rng.random(len(is_free)) < 0.15)):
        yield int(row), rng.uniform(0.01, 0.6)


def _on_real_days(door: Door, rng: np.random.Generator) -> Embedding:
    """Real days differ by more than these: in pace, and in ways that nobody has simulated."""
    walks, outfit = (
        door.embeddings.copy(),
        np.unique(door.person * 1000 + door.day, return_inverse=True)[1],
    )
    hurried = rng.normal(0, 0.15, len(walks)) * (rng.random(len(walks)) < _HURRIED)
    walks["log_period"] += rng.normal(0, 0.03, outfit.max() + 1)[outfit] + hurried
    walks["step"] *= np.exp(-hurried)
    walks["place"][:, 2] *= np.exp(_height_errors(outfit, rng))
    size = walks["vector"].shape[1]

    def drift(groups: Integers, lengths: Floats | float) -> Floats:
        return np.asarray((unit(rng.standard_normal((groups.max() + 1, size))) * lengths)[groups])

    disguised = rng.random((outfit.max() + 1, 1)) < _DISGUISED * rng.random() * 2
    walks["vector"] = unit(
        walks["vector"]
        + drift(
            outfit, rng.uniform(0, _MOST_DRIFT) + disguised * rng.uniform(0, 3, disguised.shape)
        )
        + drift(door.day.clip(0), rng.uniform(0, 0.8) * rng.random())  # the weather of each day
        + drift(np.arange(len(walks)), rng.uniform(0, _MOST_NOISE))  # ragged masks
    )
    return walks


def _height_errors(outfit: Integers, rng: np.random.Generator) -> Floats:
    """Each camera has its own noise, and each outfit its shoes and hat. A few walks are far off."""

    def spreads(usual: float, count: int) -> Floats:
        return usual * np.where(rng.random(count) < _UNUSUAL, _UNUSUAL_BY, 1)

    dress = rng.normal(0, spreads(_SHOES, outfit.max() + 1))
    noise = rng.normal(0, spreads(_MASK_NOISE * rng.lognormal(0, 0.7), len(outfit)))
    is_lost = rng.random(len(outfit)) < _FAR_OFF
    return np.asarray(dress[outfit] + noise + is_lost * rng.normal(0, 0.12, len(outfit)))


def _unfamiliar(vectors: Floats, camera: Integers, rng: np.random.Generator) -> Floats:
    """A new kind of camera moves everybody one way, and leaves people fewer ways to differ."""
    centred = vectors - vectors.mean(axis=0)
    chief = np.linalg.qr(centred.T @ centred @ rng.standard_normal((vectors.shape[1], 8)))[0]
    vectors = unit(vectors + rng.uniform(0, _MOST_CROWDING) * centred @ chief @ chief.T)
    shifts = rng.standard_normal((5, STRIPS, PER_STRIP)) * rng.lognormal(0, 0.5, (STRIPS, 1))
    shared, cameras, ways = np.split(unit(shifts.reshape(len(shifts), -1)), [1, 3])
    # It may also show those who walk one way differently from those who walk the other.
    by_way = (
        rng.uniform(0, _MOST_BY_WAY)
        * (rng.random() < 0.5)
        * ways[rng.integers(2, size=len(vectors))]
    )
    shift = unit(shared + 0.5 * cameras[camera] + by_way)
    return unit(vectors + _MOST_SHIFT * rng.random() ** 0.6 * shift)
