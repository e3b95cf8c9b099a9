"""A gait cycle as a few pictures: the mean silhouette at each phase of the walk."""

from __future__ import annotations

import numpy as np

from edgegait.compute.arrays import Image
from edgegait.gait.cycles import Cycle
from edgegait.gait.period import ONE, harmonic, interpolation, leg_spread
from edgegait.gait.silhouette import HEIGHT, WIDTH
from edgegait.gait.upright import upright

PHASES = 8
_PER_PHASE = 3
_SAMPLES = np.arange(PHASES * _PER_PHASE)
# Each phase is a triangle over the samples around it, so that no frame falls between two phases.
_APART = (_SAMPLES - _PER_PHASE * np.arange(PHASES)[:, None]) % len(_SAMPLES)
_BLEND = (_PER_PHASE - np.minimum(_APART, len(_SAMPLES) - _APART)).clip(0)
_FEET_ROWS = 4
_CLEARLY_RIGHTWARD = 10 * 255**2  # a side-on walk reaches about eight times this


def phase_templates(cycle: Cycle) -> Image:
    """(HEIGHT, WIDTH, PHASES) coverage from 0 to 255; their mean is the gait energy image.

    The first phase is the one with the feet furthest apart.
    """
    period, times = cycle.period.ms, cycle.times - cycle.start_ms
    _, widest = harmonic(leg_spread(cycle.thumbnails), times, period // 2)
    wanted = (widest * period // (2 * ONE) + _SAMPLES * period // len(_SAMPLES)) % period
    wanted[wanted > times[-1]] -= period // 2  # a walk just short of a cycle borrows a step
    weights = _BLEND @ interpolation(times, wanted)
    pixels = upright(cycle).reshape(len(times), -1)
    # Every sum is an integer below 2**24, so single floats are exact, and far faster.
    sums = pixels.T.astype(np.float32) @ weights.T.astype(np.float32)
    templates: Image = sums.astype(np.uint32) // (ONE * _PER_PHASE**2)
    return templates.astype(np.uint8).reshape(HEIGHT, WIDTH, PHASES)


def facing_left(templates: Image) -> Image:
    """Mirrored if the walker goes to the right, so that both ways of walking look alike.

    The foot on the ground slides backward under the body. Head-on it does not, and nothing is
    mirrored, which keeps the difference between a person's left and right.
    """
    feet = templates[-_FEET_ROWS:].reshape(_FEET_ROWS, WIDTH, 2, -1).sum(axis=2, dtype=np.int64)
    change = np.roll(feet, -1, axis=2) - np.roll(feet, 1, axis=2)
    leftward_slide = np.vdot(feet[:, 2:] - feet[:, :-2], change[:, 1:-1])
    return templates[:, ::-1] if leftward_slide > _CLEARLY_RIGHTWARD else templates
