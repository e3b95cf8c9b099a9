"""The length of a gait cycle, from how silhouettes resemble themselves over time.

The mean distance between silhouettes a given lag apart dips at every cycle. Seen side-on, where
left and right look alike, it also dips at every step.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from edgegait.compute.arrays import Image, Integers, exact_product
from edgegait.gait.silhouette import HEIGHT, WIDTH

SHORTEST_CYCLE_MS, LONGEST_CYCLE_MS = 700, 1960
LONGEST_SIDE_ON_MS = 2900  # there a single step is enough to measure
GRID_MS = 40
ONE = 256  # fractions are in 256ths
THUMBNAIL_SHAPE = (HEIGHT // 4, WIDTH // 4)

_FEWEST_PAIRS = 3
_TREND = 1500 // GRID_MS
_SHALLOWEST_DIP = ONE * 22 // 100
_LEAST_MOTION = 8_000  # a squared distance; someone who stands still stays below it
_SIDE_ON_SPREAD = 530  # mean leg_spread; legs seen from the front stay below it
_TURN = np.arange(ONE) * 2 * np.pi / ONE
COSINE = np.rint(np.cos(_TURN) * ONE).astype(np.int64)
_COLUMNS = np.abs(2 * np.arange(THUMBNAIL_SHAPE[1]) - THUMBNAIL_SHAPE[1] + 1)
_LEGS = (np.arange(THUMBNAIL_SHAPE[0])[:, None] >= 12) * np.ones_like(_COLUMNS)
_LIMB_WEIGHTS = np.repeat([1] * 7 + [2] * 5 + [3] * 4, THUMBNAIL_SHAPE[1])
_LEG_MOMENTS = np.stack([(_LEGS * _COLUMNS).ravel(), _LEGS.ravel()], axis=1)


@dataclass(frozen=True)
class Period:
    ms: int
    clarity: int  # depth of the dip: 0 for no repetition, ONE for a perfect one
    repeated_ms: int  # for how long the repetition was seen


def thumbnail(silhouette: Image) -> Image:
    """A sixteenth of the pixels: enough to see limbs swing, and blind to ragged edges."""
    return cv2.resize(silhouette, THUMBNAIL_SHAPE[::-1], interpolation=cv2.INTER_AREA).ravel()


def interpolation(times: Integers, wanted: Integers) -> Integers:
    """Weights (wanted, times), each row summing to ONE, that interpolate linearly in time."""
    after = times.searchsorted(wanted).clip(1, len(times) - 1)
    share = ((wanted - times[after - 1]) * ONE // (times[after] - times[after - 1])).clip(0, ONE)
    weights = np.zeros((len(wanted), len(times)), np.int64)
    rows = np.arange(len(wanted))
    weights[rows, after] = share
    weights[rows, after - 1] = ONE - share
    return weights


def leg_spread(thumbnails: Image) -> Integers:
    """How far the shins lie from the body's axis, in 512ths of a thumbnail column."""
    moments = exact_product(thumbnails, _LEG_MOMENTS)
    spread: Integers = moments[:, 0] * ONE // (moments[:, 1] + 1)
    return spread


def harmonic(signal: Integers, times: Integers, period_ms: int) -> tuple[int, int]:
    """The amplitude of `signal` at one period, and the phase of its peak in 256ths of a turn."""
    turns = times * ONE // period_ms
    centred = signal - signal.sum() // len(signal)
    fits = COSINE[(turns - np.arange(0, ONE, 4)[:, None]) % ONE] @ centred
    best = int(fits.argmax())
    return 2 * int(fits[best]) // (ONE * len(signal)), 4 * best


def find_period(times: Integers, thumbnails: Image) -> Period | None:
    """The cycle of thumbnails (n, pixels) seen at `times` in ms, or None if nothing repeats."""
    grid = np.arange(times[0], times[-1] + 1, GRID_MS)
    if len(grid) * GRID_MS < SHORTEST_CYCLE_MS:
        return None
    even = exact_product(interpolation(times, grid), thumbnails) // ONE
    dips = _dips(_distance_by_lag(_swing(even)), len(even))
    if not dips:
        return None
    # Multiples of the period dip about as deep as the period itself, so take the first.
    deepest = max(dip.clarity for dip in dips)
    first = next(dip for dip in dips if 4 * dip.clarity >= 3 * deepest)
    if not _is_one_step(first.ms, leg_spread(even), grid - grid[0]):
        return first
    # The dip at two steps is the better measure: it holds for a limp too.
    doubles = (dip.ms for dip in dips if abs(dip.ms - 2 * first.ms) * 4 < first.ms)
    return replace(first, ms=next(doubles, 2 * first.ms))


def _swing(even: Integers) -> Integers:
    """Stress the limbs, and take out slow change, such as that of the view as a walker nears."""
    sums = cv2.boxFilter(
        even.astype(np.int16),
        cv2.CV_32S,
        (1, _TREND),
        normalize=False,
        borderType=cv2.BORDER_REFLECT,
    )
    swing: Integers = (even - sums // _TREND) * _LIMB_WEIGHTS // 2
    return swing


@cache
def _lags(count: int) -> Integers:
    index = np.arange(count)
    lags: Integers = np.abs(index - index[:, None]).ravel()
    return lags


def _distance_by_lag(even: Integers) -> list[int]:
    count = len(even)
    products = exact_product(even, even.T)
    halves = products.diagonal() - products
    sums = np.bincount(_lags(count), halves.ravel()).astype(np.int64)
    means: list[int] = (sums // np.arange(count, 0, -1)).tolist()
    return means[: min(count - _FEWEST_PAIRS + 1, LONGEST_CYCLE_MS // GRID_MS + 1)]


def _dips(distance: list[int], count: int) -> list[Period]:
    dips = []
    for lag in range(SHORTEST_CYCLE_MS // 2 // GRID_MS, len(distance) - 1):
        before, here, after = distance[lag - 1 : lag + 2]
        if here >= before or here > min(distance[lag - 3 : lag + 4]):
            continue
        crest = max(distance[:lag])
        clarity = (crest - here) * ONE // crest
        if crest >= _LEAST_MOTION and clarity >= _SHALLOWEST_DIP:
            vertex = GRID_MS * (before - after) // (2 * (before - 2 * here + after))
            dips.append(Period(lag * GRID_MS + vertex, clarity, (count - lag) * GRID_MS))
    return dips


def _is_one_step(lag_ms: int, spread: Integers, times: Integers) -> bool:
    """Tell a slow walker's step, seen side-on, from a fast walker's cycle, seen from the front."""
    if lag_ms < SHORTEST_CYCLE_MS or 2 * lag_ms > LONGEST_SIDE_ON_MS:
        return lag_ms < SHORTEST_CYCLE_MS
    whole = times < times[-1] // lag_ms * lag_ms
    once, _ = harmonic(spread[whole], times[whole], lag_ms)
    twice, _ = harmonic(spread[whole], times[whole], lag_ms // 2)
    return int(spread.sum()) >= _SIDE_ON_SPREAD * len(spread) and 2 * once >= 5 * twice
