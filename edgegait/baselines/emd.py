"""Kuchi: trajectories aligned by DTW, their empirical modes, and a perceptron for each marker."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from dtaidistance import dtw
from PyEMD import EMD
from scipy.signal import find_peaks, resample
from sklearn.neural_network import MLPClassifier

from edgegait.baselines.markers import Markers
from edgegait.baselines.method import GaitMethod, spread_within
from edgegait.compute.arrays import Floats
from edgegait.gait.cycles import Cycle
from edgegait.traits.body import fit_legs, one_leg

SAMPLES, _HARMONICS = 64, 8
_USUAL_SWING = np.interp(np.arange(SAMPLES) / SAMPLES, [0, 0.62, 0.95, 1], [1, -1, 1, 1])
_WARP = 3  # the DTW window, in samples
_SHORTEST_CYCLE_S = 0.6
_HIDDEN, _DECAY = 250, 0.03


def aligned(paths: Floats, swing: Floats) -> Floats:
    """Warp paths (SAMPLES, …) in time so that the foot's `swing` matches a typical one."""
    swing = 2 * (swing - swing.min()) / (np.ptp(swing) + 1e-9) - 1
    usual, own = np.array(dtw.warping_path(_USUAL_SWING, swing, window=_WARP)).T
    moments = np.bincount(usual, own) / np.bincount(usual)
    return np.apply_along_axis(lambda path: np.interp(moments, np.arange(SAMPLES), path), 0, paths)


def middle_modes(signal: Floats) -> Floats:
    """The signal without its first mode, which is noise, and its residue, which is drift."""
    # A clean signal has no noise to fill the first mode, so a masking signal is added.
    masked = signal + 0.1 * np.ptp(signal) * (-1) ** np.arange(len(signal))
    sifter = EMD(FIXE=2)
    sifter.emd(masked / (scale := np.ptp(signal) + 1e-9), max_imf=5)
    return np.asarray(sifter.get_imfs_and_residue()[0][1:].sum(axis=0) * scale)


def spectra(paths: Floats, *, decompose: bool = True) -> Floats:
    """The features (marker, feature) of one cycle's paths (SAMPLES, marker, axis)."""
    places = paths.mean(axis=0)  # These hold the limbs' lengths, which are lost with the residue.
    if decompose:  # A single swing would be taken for drift, so the cycle is repeated.
        paths = np.apply_along_axis(middle_modes, 0, np.vstack([paths] * 3))[SAMPLES:-SAMPLES]
    sizes = np.abs(np.fft.rfft(paths, axis=0))[1 : _HARMONICS + 1]
    return np.hstack([np.sqrt(sizes).swapaxes(0, 1).reshape(paths.shape[1], -1), places])


def marker_cycles(markers: Markers) -> list[Floats]:
    """Each cycle's paths, relative to the body's centre.

    Cycles are cut at the strikes of whichever foot has more of them.
    """
    points = markers.points - markers.points.mean(axis=1, keepdims=True) * [1, 0, 1]
    (left, up, _), seconds = points.mean(axis=0).T, markers.seconds
    low, apart = (
        np.flatnonzero(up < up.min() + 0.15),
        max(_SHORTEST_CYCLE_S / np.median(np.diff(seconds)), 1),
    )
    strikes = {
        foot: seconds[
            find_peaks(swing := points[:, foot, 2], np.quantile(swing, 0.75), distance=apart)[0]
        ]
        for foot in (low[left[low].argmax()], low[left[low].argmin()])
    }
    foot, centred = (
        max(strikes, key=lambda f: len(strikes[f])),
        Markers(markers.names, seconds, points),
    )
    cycles = (centred.at(np.linspace(*span, SAMPLES, False)) for span in pairwise(strikes[foot]))
    return [aligned(paths, paths[:, foot, 2]) for paths in cycles]


class Emd(GaitMethod):
    """Multiplies the markers' probabilities, which minimises the Bayes risk at equal costs."""

    fewest_people, ceiling = 2, 0

    @staticmethod
    def describe(cycle: Cycle) -> Floats:
        joints = resample(one_leg(fit_legs(cycle))[:, 1:], SAMPLES)
        return spectra(aligned(np.stack([joints.real, joints.imag], axis=2), joints[:, 1].real))

    def _fit(self, rows: Floats) -> None:
        # Features are scaled by their within-person deviation, so steady ones count for more.
        flat = rows.reshape(len(rows), -1)
        self._mean, self._scale = flat.mean(axis=0), spread_within(flat, self._owners, 0.02)
        self._networks = [
            MLPClassifier([_HIDDEN], alpha=_DECAY, solver="lbfgs", max_iter=40, random_state=0).fit(
                marker, self._owners
            )
            for marker in self._markers(rows)
        ]

    def by_marker(self, rows: Floats) -> Floats:
        """Log probabilities (marker, row, person)."""
        pairs = zip(self._networks, self._markers(rows), strict=True)
        return np.log([network.predict_proba(marker) + 1e-6 for network, marker in pairs])

    def _markers(self, rows: Floats) -> Floats:
        scaled: Floats = (rows.reshape(len(rows), -1) - self._mean) / self._scale
        return scaled.reshape(rows.shape).swapaxes(0, 1)

    def _scores(self, rows: Floats) -> Floats:
        return np.asarray(self.by_marker(rows).mean(axis=0))
