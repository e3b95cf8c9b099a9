"""Loads the face models, and turns a portrait into an embedding."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from edgegait.compute.arrays import Floats, Image, unit
from edgegait.compute.runtime import Network
from edgegait.config import Settings
from edgegait.errors import InputError
from edgegait.face.detector import Detector, Face
from edgegait.face.manifest import MANIFEST, Manifest
from edgegait.roster.records import STORED, Photo
from edgegait.storage.files import read_toml

NO_MODELS = "a photo needs face models; run `edgegait models fetch`"
_BLURRED, _SHARP = 0.125, 0.24  # Sharpness is the ratio of fine detail to coarse detail.
_POOR_PHOTO_COSTS = 0.25
_LIT = 120  # A backlit face is brightened to this grey level.
_SCENE_PX = 640


@dataclass(frozen=True)
class FaceEmbedding:
    vector: Floats
    quality: float
    agreement: float = 1  # for a mean of several portraits, its length before it was normalised


def photo_quality(lengths: Floats) -> Floats:
    """Recover the quality that `FaceModels.photo` encoded in a vector's length."""
    return np.asarray(1 - (1 - lengths) / _POOR_PHOTO_COSTS).clip(0, 1)


class Embedder(Protocol):
    name: str
    by_cosine: bool

    def embed(self, portrait: Image, face: Face) -> Floats: ...


class NetworkEmbedder:
    by_cosine = True

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self._network, self._manifest = Network(path), manifest
        shape = self._network.input_shape
        if len(shape) != 4 or 3 not in shape[1::2] or not isinstance(shape[2], int):
            raise InputError(f"{path}: a face model must take square pictures with three colours")
        recipe = self._network.digest, manifest.colours, manifest.mean, manifest.scale
        self.name = hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]

    def embed(self, portrait: Image, face: Face) -> Floats:
        manifest, (count, first, side, _) = self._manifest, self._network.input_shape
        aligned = face.aligned(portrait, side)[..., :: -1 if manifest.colours == "rgb" else 1]
        gain = max(_LIT / (aligned[side // 3 : -side // 8, side // 4 : -side // 4].mean() + 1), 1)
        pixels = (
            np.minimum(aligned * gain, 255).astype(np.float32) - manifest.mean
        ) / manifest.scale
        # A model with a fixed batch of several pictures is given the mirror image too.
        batch = np.stack(
            [pixels[:, :: (-1) ** i] for i in range(count if isinstance(count, int) else 1)]
        )
        batch = np.ascontiguousarray(batch.transpose(0, 3, 1, 2) if first == 3 else batch)
        return unit(self._network.run(batch).reshape(len(batch), -1).sum(axis=0))


class FaceModels:
    def __init__(self, folder: Path, embedder: Embedder | None = None) -> None:
        self.manifest = read_toml(folder / MANIFEST, Manifest)
        self.detector = Detector(folder / self.manifest.detector)
        if not embedder and self.manifest.embedder:
            embedder = NetworkEmbedder(folder / self.manifest.embedder, self.manifest)
        if not embedder:
            raise InputError(f"{folder / MANIFEST} names no embedder")
        self.embedder: Embedder = embedder

    @classmethod
    def installed(cls, folder: Path, settings: Settings) -> FaceModels | None:
        """Load the models, or return None if the default folder has none. Others must exist."""
        models = folder / os.path.expanduser(settings.face_models)
        is_optional = settings.face_models == Settings().face_models
        return None if is_optional and not os.path.lexists(models / MANIFEST) else cls(models)

    def embed_portrait(self, portrait: Image, quality: float) -> FaceEmbedding | None:
        """Embed a portrait. `quality` is the detection's, and is lowered if it is blurred."""
        if not (face := self.detector.in_portrait(portrait)):
            return None
        grey = cv2.cvtColor(face.aligned(portrait), cv2.COLOR_BGR2GRAY)[24:104, 24:88]
        fine, coarse = (
            np.std(grey - cv2.GaussianBlur(grey.astype(np.float32), (0, 0), width))
            for width in (1.5, 6)
        )
        sharpness = np.interp(fine / (coarse + 1e-6), [_BLURRED, _SHARP], [0, 1])
        return FaceEmbedding(self.embedder.embed(portrait, face), min(quality, float(sharpness)))

    def photo(self, face: FaceEmbedding) -> Photo:
        """A photo for the roster. Poor faces resemble each other, so their vectors are shorter."""
        length = 1 - _POOR_PHOTO_COSTS * (1 - face.quality) * self.embedder.by_cosine
        return Photo(self.embedder.name, (length * face.vector).astype(STORED).tobytes())

    def embeddings_in(self, picture: Image) -> list[tuple[Face, FaceEmbedding]]:
        """The faces in a picture with their embeddings, largest first.

        A small size is tried first, because the detector misses a face that fills a large picture.
        """
        faces = self.detector.find(picture, _SCENE_PX // 2) or self.detector.find(
            picture, _SCENE_PX
        )
        embeddings = (
            (face, self.embed_portrait(face.portrait(picture), face.quality)) for face in faces
        )
        return [(face, found) for face, found in embeddings if found]
