"""The measures of Sinha et al. (2013), from the joints of one cycle. None depends on its speed."""

from __future__ import annotations

import numpy as np

from edgegait.compute.arrays import Floats
from edgegait.traits.body import Legs

UNITS = {
    "step_length": "heights",
    "knee_to_ankle": "heights",
    "foot_length": "heights",
    "shank_width": "heights",
    "foot_angle": "degrees",
    "thigh_swing": "degrees",
    "knee_bend": "degrees",
    "symmetry": "share",
}
_HARMONICS = 2


def angles(joints: Floats) -> Floats:
    """Angles (..., 3) in degrees: the thigh from vertical, the knee's bend, the foot's pitch."""
    thigh, shank, foot = np.moveaxis(np.diff(joints), -1, 0)
    return np.asarray(np.angle(np.stack([thigh * 1j, thigh * shank.conj(), foot], axis=-1), True))


def measures(legs: Legs) -> dict[str, float]:
    """The measures of one cycle, in the order of UNITS."""
    joints, swings = legs.joints, np.ptp(angles(legs.joints), axis=0)
    lead = (joints[:, 0, 2] - joints[:, 1, 2]).real
    sides = np.column_stack([[lead.max(), -lead.min()], swings[:, :2]]) + 1e-6
    values = [
        np.ptp(lead) / 2,
        # Only the vertical distance is used, since the model's bones have a fixed length.
        (joints[..., 1] - joints[..., 2]).imag.mean(),
        legs.foot_length,
        legs.shank_width,
        swings[:, 2].mean(),
        swings[:, 0].mean(),
        angles(joints)[..., 1].max(axis=0).mean(),
        (sides.min(axis=0) / sides.max(axis=0)).mean(),
    ]
    return dict(zip(UNITS, map(float, values), strict=True))


def pattern(legs: Legs) -> Floats:
    """The features that tell normal gait from abnormal gait."""
    joints = legs.joints
    signals = np.concatenate(
        [angles(joints)[..., :2] / 100, joints[..., 1:3].real, joints[..., 1:3].imag], axis=2
    )
    head = legs.head.real
    harmonics = np.abs(np.fft.rfft(head))[1 : _HARMONICS + 1] / len(head)
    return np.concatenate([two_sided(signals), [head.mean()], harmonics])


def two_sided(signals: Floats) -> Floats:
    """The level and range of signals (time, side, n): the sides' mean and their difference."""
    low, high = np.quantile(signals, [0.05, 0.95], axis=0)
    sides = np.concatenate([low, high, signals.mean(axis=0), high - low], axis=1)
    return np.concatenate([sides.mean(axis=0), np.abs(sides[0] - sides[1])])
