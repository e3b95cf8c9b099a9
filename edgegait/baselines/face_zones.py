"""Sinha et al. (2013): four zones of a frontal face, turned in steps until they fit a side view."""

from __future__ import annotations

from itertools import pairwise

import cv2
import numpy as np

from edgegait.baselines.matcher import Fitted
from edgegait.baselines.method import Method
from edgegait.compute.arrays import Floats, Image, unit
from edgegait.face.detector import Face
from edgegait.face.models import FaceEmbedding
from edgegait.recognition.decision import Cue
from edgegait.recognition.gallery import Gallery
from edgegait.recognition.matcher import Matcher
from edgegait.roster.records import STORED

# The paper's angles are 90° to 45°. The first three are for a face that is turned less.
ANGLES = (0, 15, 30, *range(90, 44, -5))
_SIDE, _MARGIN = 84, 0.25
# These rows bound the zones: head, forehead, eyes and nose, mouth and chin.
_ZONES = (6, 22, 34, 54, 72)
_COLUMNS = slice(22, 62)
_RADIUS = 26
_DIRECTIONS = 8


def _turned(face: Image, degrees: float) -> Image:
    """Rotate a face as if it were on a cylinder, keeping the nose where alignment puts it."""
    angle = np.radians(degrees)
    across = (np.arange(_SIDE) - _SIDE / 2) / _RADIUS + 0.75 * np.sin(angle)
    seen = _SIDE / 2 + _RADIUS * np.sin(
        (np.arcsin(across.clip(-1, 1)) - angle).clip(-np.pi / 2, np.pi / 2)
    )
    return face[:, np.rint(seen).astype(int)] if degrees else face


def _zones(face: Image) -> Floats:
    """Each zone's quantiles of shade and colour, and its histogram of edge directions."""
    lab = cv2.cvtColor(face, cv2.COLOR_BGR2Lab).astype(np.float32)
    down, across = np.gradient(lab[..., 0])
    strength, direction = np.hypot(down, across), np.arctan2(down, across) % np.pi
    parts = []
    for top, bottom in pairwise(_ZONES):
        zone = np.s_[top:bottom, _COLUMNS]
        shades = np.quantile(lab[zone], [0.1, 0.3, 0.5, 0.7], axis=(0, 1)) * [
            1 / 255,
            1 / 40,
            1 / 40,
        ]
        edges = np.histogram(direction[zone], _DIRECTIONS, (0, np.pi), weights=strength[zone])[0]
        parts += [shades.ravel(), 0.7 * unit(edges)]
    return np.concatenate(parts)


class ZonesEmbedder:
    name, by_cosine = "face-zones", False

    def embed(self, portrait: Image, face: Face) -> Floats:
        """The zones' features at each of ANGLES. The first is the face as it was seen."""
        aligned = face.aligned(portrait, _SIDE, _MARGIN)
        looks_left = face.landmarks[2].real < face.landmarks.real.mean()
        aligned = np.ascontiguousarray(aligned[:, ::-1] if looks_left else aligned)
        return np.concatenate([_zones(_turned(aligned, degrees)) for degrees in ANGLES])


class FaceZones(Method):
    ceiling = 0

    def _fit(self, rows: Floats) -> None:
        self._views = rows.reshape(len(rows), len(ANGLES), -1)

    def _scores(self, rows: Floats) -> Floats:
        seen = rows.reshape(len(rows), len(ANGLES), -1)[:, 0]
        return self._by_person(-np.abs(seen[:, None, None] - self._views).mean(axis=3).min(axis=2))


class ZonesMatcher(Matcher[FaceEmbedding]):
    def _load(self) -> None:
        photos = Gallery.of(self._roster.photos(ZonesEmbedder.name), STORED, np.float32)
        rows = zip(photos.owners, photos.rows, strict=True) if photos else []
        self._fitted = photos and Fitted.if_possible(
            FaceZones, [(photos.names[owner], row[None]) for owner, row in rows]
        )

    def _weigh(self, probe: FaceEmbedding) -> Cue | None:
        return self._fitted.cue(probe.vector[None], "face") if self._fitted else None
