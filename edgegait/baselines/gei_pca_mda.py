"""Vaidya and Shah (2014): distorted templates, PCA, then multiple discriminant analysis."""

from __future__ import annotations

import cv2
import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from edgegait.baselines.gei import energy_image
from edgegait.baselines.method import Nearest
from edgegait.compute.arrays import Floats
from edgegait.gait.silhouette import HEIGHT, WIDTH

# Each is (cut, width, lean). Cutting rows from the bottom imitates a shadow or another floor. Width
# and lean imitate another view.
DISTORTIONS = [
    (0, 1, 0),
    (2, 1, 0),
    (4, 1, 0),
    (0, 0.93, 0),
    (0, 1.07, 0),
    (0, 1, 0.04),
    (0, 1, -0.04),
]
_MOST_COMPONENTS = 200


def _distorted(image: Floats, cut: int, width: float, lean: float) -> Floats:
    scale = HEIGHT / (HEIGHT - cut)
    across = scale * width
    matrix = np.array([[across, lean, (WIDTH * (1 - across) - HEIGHT * lean) / 2], [0, scale, 0]])
    return cv2.warpAffine(image, matrix, (WIDTH, HEIGHT)).ravel()


class GeiPcaMda(Nearest):
    fewest_people = 2
    describe = staticmethod(energy_image)

    def _learn(self, rows: Floats) -> None:
        expanded = np.array([_distorted(row, *how) for row in rows for how in DISTORTIONS])
        self._pca = PCA(min(len(expanded) // 3, _MOST_COMPONENTS), random_state=0)
        self._mda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.02)
        owners = self._owners.repeat(len(DISTORTIONS))
        # Distances are scaled by the roster's own spread, so that thresholds found by
        # cross-validation on part of the roster hold for all of it.
        self._scale = self._mda.fit_transform(self._pca.fit_transform(expanded), owners).std()

    def _embed(self, rows: Floats) -> Floats:
        reduced = self._pca.transform(rows.reshape(len(rows), -1))
        return np.asarray(self._mda.transform(reduced) / self._scale)
