"""A model of two jointed legs, fitted to the silhouettes of a cycle that is seen side-on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product

import cv2
import numpy as np

from edgegait.compute.arrays import Floats, Image
from edgegait.gait.cycles import Cycle, spread_over
from edgegait.gait.silhouette import HEIGHT, WIDTH

JOINTS = ("hip", "knee", "ankle", "toe")
PHASES = 32
HIP_HEIGHT, BONE, FOOT = 0.52, 0.24, 0.1  # in body heights
_RADII = (0.05, 0.034, 0.024, 0.017)  # at each of JOINTS
_THIGHS, _KNEES, _ANKLES = range(-32, 61, 4), range(0, 97, 6), range(-40, 21, 15)  # degrees
_TOP = 38  # The fit starts at this row, because hands and hems hang above it.
_HIP_ROWS = slice(27, 35)
_FINE = 4


@dataclass(frozen=True)
class Legs:
    """The legs over one cycle, at PHASES even moments from when the first is furthest ahead.

    A silhouette does not tell left from right, so the legs are called first and second.
    """

    # The shape is (PHASES, leg, joint), in body heights. The real part is the distance ahead of the
    # hip, and the imaginary part the height above the ground.
    joints: Floats
    head: Floats  # (PHASES,), in the same coordinates
    shank_width: float
    foot_length: float
    fit: float  # the intersection over union of the model and the legs' pixels


@dataclass(frozen=True)
class _Poses:
    joints: Floats  # (pose, joint)
    pictures: Floats  # (pose, pixel)


@cache
def _poses() -> _Poses:
    """Every pose of one leg that faces right and does not reach below the ground."""
    thigh, knee, ankle = np.radians(list(product(_THIGHS, _KNEES, _ANKLES))).T
    bones = [
        np.full(len(thigh), 1j * HIP_HEIGHT),
        -1j * BONE * np.exp(1j * thigh),
        -1j * BONE * np.exp(1j * (thigh - knee)),
        (FOOT - 0.02j) * np.exp(1j * (thigh - knee + ankle)),
    ]
    joints = np.cumsum(bones, axis=0).T
    joints = joints[joints[:, 3].imag > -0.012]
    return _Poses(joints, np.array([_picture(leg) for leg in joints]))


def _picture(leg: Floats) -> Floats:
    canvas = np.zeros((HEIGHT * _FINE, WIDTH * _FINE), np.uint8)
    ring = np.exp(2j * np.pi * np.arange(12) / 12)
    discs = [(joint + radius * ring) * HEIGHT for joint, radius in zip(leg, _RADII, strict=True)]
    for ends in pairwise(discs):
        points = np.concatenate(ends)
        pixels = np.stack([WIDTH / 2 + points.real, HEIGHT - points.imag], axis=1) * _FINE - 0.5
        cv2.fillConvexPoly(canvas, cv2.convexHull(np.rint(pixels).astype(np.int32)), 255)
    small = cv2.resize(canvas, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    return _coarse(small / np.float32(255))


def _coarse(pictures: Floats) -> Floats:
    """Flatten the legs' pixels. Legs are nearly vertical, so half the rows are enough."""
    lines = (pictures[..., _TOP::2, :] + pictures[..., _TOP + 1 :: 2, :]) / 2
    return np.asarray(lines.reshape(*lines.shape[:-2], -1), np.float32)


def fit_legs(cycle: Cycle) -> Legs:
    centred = _on_the_hips(cycle.silhouettes)
    # Knees bend one way only, so the better fit tells which way the walker faces.
    sample = np.array(spread_over(list(centred), 5))
    if _fit(sample[..., ::-1])[1] > _fit(sample)[1]:
        centred = centred[..., ::-1]
    pairs, explained = _fit(centred)
    turns = (cycle.times - cycle.start_ms) / cycle.period.ms
    joints = _followed(_poses().joints[pairs], turns)
    across = (np.arange(WIDTH) + 0.5 - WIDTH / 2) / HEIGHT
    heads = centred[:, :8].sum(axis=1) @ across / (centred[:, :8].sum(axis=(1, 2)) + 1e-6) + 0.94j
    even = _resampled(np.column_stack([joints.reshape(len(turns), -1), heads]), turns)
    even = np.roll(even, -(even[:, 2] - even[:, 6]).real.argmax(), axis=0)
    widest = centred[np.abs(np.diff(joints[:, :, 2].real)).argmax()]
    shanks = float(widest[52:56].sum(axis=1).mean()) / 2 / HEIGHT
    soles = np.quantile(centred[:, -3:].max(axis=1).sum(axis=1), 0.3) / HEIGHT
    return Legs(even[:, :-1].reshape(PHASES, 2, -1), even[:, -1], shanks, float(soles), explained)


def one_leg(legs: Legs) -> Floats:
    """The mean (PHASES, joint) of both legs, with the second shifted by half a cycle."""
    return np.asarray((legs.joints[:, 0] + np.roll(legs.joints[:, 1], PHASES // 2, axis=0)) / 2)


def _on_the_hips(silhouettes: Image) -> Floats:
    """The silhouettes scaled from 0 to 1, and shifted to put the hips on the middle column."""
    pictures = silhouettes.astype(np.float32) / 255
    hips = pictures[:, _HIP_ROWS].min(axis=1)
    middles = (hips @ (np.arange(WIDTH) + 0.5) + WIDTH / 2e3) / (hips.sum(axis=1) + 1e-3)
    middles = (middles + np.median(middles)) / 2  # This damps the effect of the swinging hands.
    shifts = [np.array([[1, 0, WIDTH / 2 - middle], [0, 1, 0]]) for middle in middles]
    return np.array(
        [cv2.warpAffine(p, s, (WIDTH, HEIGHT)) for p, s in zip(pictures, shifts, strict=True)]
    )


def _fit(pictures: Floats) -> tuple[Floats, float]:
    """The two poses that best cover each picture's legs, and the intersection over union."""
    poses, seen = _poses().pictures, _coarse(pictures)
    worth = 2 * seen - 1
    frames = np.arange(len(seen))[:, None]
    # Start from the leg that best fits the front or the back, then fit each leg in turn.
    side = np.tile(np.linspace(-1, 1, WIDTH, dtype=np.float32), (HEIGHT - _TOP) // 2)
    first = np.stack(
        [((worth + seen * side * lean) @ poses.T).argmax(axis=1) for lean in (-3, 3)], 1
    )
    inside = 0.15 * (worth @ poses.T)[:, None]
    for _ in range(3):
        gains = ((worth[:, None] * (1 - poses[first])).reshape(-1, len(side)) @ poses.T).reshape(
            *first.shape, -1
        )
        # Among poses that add the same coverage, prefer one that lies inside the silhouette.
        first, second = (gains + inside).argmax(axis=2), first
    covered = np.maximum(poses[first], poses[second])
    best = np.einsum("fsp,fp->fs", covered, worth).argmax(axis=1)[:, None]
    covered = covered[frames, best][:, 0]
    explained = np.minimum(covered, seen).sum() / np.maximum(covered, seen).sum()
    return np.hstack([first[frames, best], second[frames, best]]), float(explained)


def _followed(pairs: Floats, turns: Floats) -> Floats:
    """Keep each leg in its own column. The legs swap places whenever the ankles cross."""
    lead = (pairs[:, 0, 2] - pairs[:, 1, 2]).real
    ordered = np.where((lead > 0)[:, None, None], pairs, pairs[:, ::-1])
    # A limp makes the two steps unequal, so each crossing is sought near its expected time.
    due = np.angle(-np.exp(4j * np.pi * turns) @ (np.abs(lead) - np.abs(lead).mean())) / (4 * np.pi)
    passings = []
    for expected in due + np.arange(-1, 4) / 2:
        if (near := np.abs(turns - expected) < 0.12).any():
            weights = near / (np.abs(lead) + 0.01) ** 3
            passings.append(np.average(turns, weights=weights))
    is_swapped = np.searchsorted(passings, turns) % 2 == 1
    return np.asarray(np.where(is_swapped[:, None, None], ordered[:, ::-1], ordered))


def _resampled(columns: Floats, turns: Floats) -> Floats:
    """Resample a cycle at PHASES even phases, and smooth it lightly."""
    phases = np.arange(PHASES) / PHASES
    even = np.column_stack([np.interp(phases, turns, column, period=1) for column in columns.T])
    return np.asarray((np.roll(even, 1, 0) + 2 * even + np.roll(even, -1, 0)) / 4)
