"""Finds faces with YuNet, and rates their quality."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edgegait.compute.arrays import Floats, Image, window
from edgegait.errors import InputError
from edgegait.vision.boxes import Box

SMALLEST_FACE_PX, _AMPLE_FACE_PX = 22, 80  # from brow to chin
_LEAST_SCORE = 0.6
_STRIDE = 32
_PORTRAIT_PX = 192
_SIDE = 112
# Where the eyes, the nose and the corners of the mouth lie in an aligned picture.
_USUAL = np.array([38.3 + 51.7j, 73.5 + 51.5j, 56 + 71.7j, 41.5 + 92.4j, 70.7 + 92.2j]) / _SIDE


@dataclass(frozen=True)
class Face:
    box: Box
    landmarks: Floats  # complex pixels, in the order of _USUAL
    score: float

    @property
    def turn(self) -> float:
        """How far the face is turned: 0 from the front, and about 1 in profile."""
        eyes, mouth = self.landmarks[:2].mean(), self.landmarks[3:].mean()
        apart = abs(self.landmarks[1] - self.landmarks[0]) / (abs(mouth - eyes) + 1e-6)
        return float(np.clip((0.85 - apart) / 0.6, 0, 1))

    @property
    def quality(self) -> float:
        """A quality from 0 to 1, from the face's size, its pose and the detector's confidence."""
        size = (self.box.height - SMALLEST_FACE_PX) / (_AMPLE_FACE_PX - SMALLEST_FACE_PX)
        belief = np.interp(self.score, [0.5, 0.85], [0, 1])
        return float(np.clip(size, 0, 1) ** 0.5 * (1 - 0.4 * self.turn) * belief)

    def portrait(self, picture: Image) -> Image:
        """A square crop of the head and its surroundings, scaled to a fixed size."""
        box = self.box
        side = 2 * max(box.height, box.width)
        left, top = (box.left + box.right - side) // 2, (box.top + box.bottom - side) // 2
        return _scaled(
            window(picture, left, top, side, side, cv2.BORDER_CONSTANT), _PORTRAIT_PX / side
        )

    def aligned(self, picture: Image, side: int = _SIDE, margin: float = 0) -> Image:
        """Warp the face upright and to the standard size.

        The eyes move together in profile, so the more a face is turned, the more its angle and
        scale come from the line between the eyes and the mouth.
        """
        ours, theirs = (marks[3:].mean() - marks[:2].mean() for marks in (_USUAL, self.landmarks))
        scale = side / (1 + 2 * margin)
        spin = ours / theirs * scale
        spread, centred = _USUAL - _USUAL.mean(), self.landmarks - self.landmarks.mean()
        fitted = np.vdot(centred, spread) / np.vdot(centred, centred) * scale
        spin = fitted + (spin - fitted) * self.turn
        shift = (_USUAL.mean() + margin * (1 + 1j)) * scale - spin * self.landmarks.mean()
        matrix = np.array([[spin.real, -spin.imag, shift.real], [spin.imag, spin.real, shift.imag]])
        return cv2.warpAffine(picture, matrix, (side, side))


class Detector:
    def __init__(self, path: Path) -> None:
        try:
            content = np.fromfile(path, np.uint8)
            self._yunet = cv2.FaceDetectorYN.create(
                "onnx", content, content[:0], (_STRIDE, _STRIDE), _LEAST_SCORE
            )
            self.find(np.zeros((_STRIDE, _STRIDE, 3), np.uint8), _STRIDE)
        except OSError as error:
            raise InputError(f"{path}: cannot read the model: {error.strerror}") from error
        except cv2.error as error:
            raise InputError(f"{path}: not a YuNet face detector, or damaged") from error

    def find(self, picture: Image, longest_px: int) -> list[Face]:
        """The faces in a BGR picture, largest first. It is searched at `longest_px` at most."""
        zoom = min(longest_px / max(picture.shape[:2]), 1)
        small = _scaled(picture, zoom)
        # OpenCV 4.11 gives wrong results if a side is only one stride long.
        height, width = (max(-(-side // _STRIDE), 2) * _STRIDE for side in small.shape[:2])
        self._yunet.setInputSize((width, height))
        rows = self._yunet.detect(window(small, 0, 0, width, height, cv2.BORDER_CONSTANT))[1]
        faces = []
        for row in [] if rows is None else np.asarray(rows):
            left, top, wide, tall, *marks = row[:-1] / zoom
            box = Box(*map(round, (left, top, left + wide, top + tall)))
            faces.append(Face(box, np.array(marks, float).view(complex), float(row[-1])))
        return sorted(faces, key=lambda face: -face.box.area)

    def in_portrait(self, portrait: Image) -> Face | None:
        """The face at a portrait's centre, with finer landmarks than a whole scene gives."""
        middle = Box(0, 0, _PORTRAIT_PX, _PORTRAIT_PX).grown(*[-_PORTRAIT_PX * 9 // 20] * 2)
        faces = (face for face in self.find(portrait, _PORTRAIT_PX) if face.box.overlap(middle))
        return next(faces, None)


def _scaled(picture: Image, zoom: float) -> Image:
    size = [max(round(side * zoom), 1) for side in picture.shape[1::-1]]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
